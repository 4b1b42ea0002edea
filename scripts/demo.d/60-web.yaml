# An online pod. The scene sets its CPU request to all that node1 has left.
apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  terminationGracePeriodSeconds: 1
  containers:
    - name: main
      image: lab.local/busybox:latest
      imagePullPolicy: IfNotPresent
      command: [sleep, infinity]
