# Claims one of the mock GPUs of values-mock.yaml through DRA, by its attributes. Install with --set agent.api=dra.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: big-gpu
spec:
  spec:
    devices:
      requests:
        - name: gpu
          exactly:
            deviceClassName: gpu.huawei.com.nodesteward.dev
            selectors:
              - cel:
                  expression: device.attributes["nodesteward.dev"].memoryGiB >= 40
---
apiVersion: v1
kind: Pod
metadata:
  name: gpu-dra
spec:
  terminationGracePeriodSeconds: 1
  resourceClaims:
    - {name: gpu, resourceClaimTemplateName: big-gpu}
  containers:
    - name: main
      # The local cluster's image. Elsewhere, any image with a shell will do.
      image: lab.local/busybox:latest
      imagePullPolicy: IfNotPresent
      command: [sleep, infinity]
      resources:
        claims: [{name: gpu}]
