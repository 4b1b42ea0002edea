{{/* The config file for .value, which is text, a map or unset. .path names the value in errors. */}}
{{- define "nodesteward.agent.configText" -}}
{{- if kindIs "string" .value -}}
{{- .value -}}
{{- else -}}
{{- include "nodesteward.agent.requireQuotedText" (dict "value" .value "path" .path "isText" false) -}}
{{- default (dict "devices" list) .value | toYaml | printf "%s\n" -}}
{{- end -}}
{{- end -}}

{{/* Helm has parsed the values before a template sees them: 0403 is 259 by now, 05e3 is 5000 and `on` is true.
     The spelling is lost and the agent would match the wrong hardware, so refuse those where text is meant. */}}
{{- define "nodesteward.agent.requireQuotedText" -}}
{{- if kindIs "map" .value -}}
  {{- $textKeys := list "usb" "pci" "env" "equals" "selectors" "additionalinfo" -}}
  {{- $typedKeys := list "attributes" "isrdma" "needvhostnet" -}}
  {{- range $key, $item := .value -}}
    {{- if not (has (lower $key) $typedKeys) -}}
      {{- $isText := or $.isText (has (lower $key) $textKeys) -}}
      {{- include "nodesteward.agent.requireQuotedText" (dict "value" $item "path" (printf "%s.%s" $.path $key) "isText" $isText) -}}
    {{- end -}}
  {{- end -}}
{{- else if kindIs "slice" .value -}}
  {{- range $index, $item := .value -}}
    {{- include "nodesteward.agent.requireQuotedText" (dict "value" $item "path" (printf "%s[%d]" $.path $index) "isText" $.isText) -}}
  {{- end -}}
{{- else if and .isText (not (kindIs "string" .value)) (not (kindIs "invalid" .value)) -}}
  {{- fail (printf "%s: Helm read this as %s, which may not be what you wrote: put it in quotes, or pass the config as a file with --set-file" .path (toJson .value)) -}}
{{- end -}}
{{- end -}}
