# Gets the library that config-dra.yaml names rdma, mounted and in LD_PRELOAD.
apiVersion: nodesteward.dev/v1alpha1
kind: ClaimProfile
metadata:
  name: accelerated
spec:
  libraries: [rdma]
---
apiVersion: v1
kind: Pod
metadata:
  name: accelerated
spec:
  terminationGracePeriodSeconds: 1
  resourceClaims:
    - {name: libraries, resourceClaimTemplateName: accelerated}
  containers:
    - name: main
      # The local cluster's image. Elsewhere, any image with a shell will do.
      image: lab.local/busybox:latest
      imagePullPolicy: IfNotPresent
      command: [sleep, infinity]
      resources:
        claims: [{name: libraries}]
