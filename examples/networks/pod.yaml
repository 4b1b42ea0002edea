# Runs only on a node that fits the profile of profile.yaml.
apiVersion: v1
kind: Pod
metadata:
  name: client
  annotations:
    k8s.v1.cni.cncf.io/networks: macvlan-eth1 # the claim places the pod, and Multus attaches it
spec:
  terminationGracePeriodSeconds: 1
  resourceClaims:
    - {name: net, resourceClaimTemplateName: storage}
  containers:
    - name: main
      # The local cluster's image. Elsewhere, any image with a shell will do.
      image: lab.local/busybox:latest
      imagePullPolicy: IfNotPresent
      command: [sleep, infinity]
      resources:
        claims: [{name: net}]
