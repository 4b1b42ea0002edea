apiVersion: v1
kind: Pod
metadata:
  name: three-gpus
spec:
  terminationGracePeriodSeconds: 1
  containers:
    - name: main
      image: lab.local/busybox:latest
      imagePullPolicy: IfNotPresent
      command: [sleep, infinity]
      resources:
        limits:
          huawei.com/gpu: 3
