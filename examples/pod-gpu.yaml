# Asks for one of the mock GPUs of values-mock.yaml. `kubectl exec gpu -- list_dev.sh` says which it got.
apiVersion: v1
kind: Pod
metadata:
  name: gpu
spec:
  terminationGracePeriodSeconds: 1
  containers:
    - name: main
      # The local cluster's image. Elsewhere, any image with a shell will do.
      image: lab.local/busybox:latest
      imagePullPolicy: IfNotPresent
      command: [sleep, infinity]
      resources:
        limits:
          huawei.com/gpu: 1
