# Asks for eight of the ten counted NPUs of values-mock.yaml. Their IDs arrive in VISIBLE_DEVICES_HUAWEI_COM_NPU.
apiVersion: v1
kind: Pod
metadata:
  name: npu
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
          huawei.com/npu: 8
