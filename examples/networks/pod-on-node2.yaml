# Like pod.yaml, but it will run nowhere else than on node2, and so waits until node2 fits.
apiVersion: v1
kind: Pod
metadata:
  name: pinned
  annotations:
    k8s.v1.cni.cncf.io/networks: macvlan-eth1
spec:
  terminationGracePeriodSeconds: 1
  nodeSelector: {kubernetes.io/hostname: node2}
  resourceClaims:
    - {name: net, resourceClaimTemplateName: storage}
  containers:
    - name: main
      image: lab.local/busybox:latest
      imagePullPolicy: IfNotPresent
      command: [sleep, infinity]
      resources:
        claims: [{name: net}]
