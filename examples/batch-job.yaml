# A batch Job on lent CPU and memory, with Katalyst's names. It needs the chart's reclaim.enabled.
apiVersion: batch/v1
kind: Job
metadata:
  name: crunch
spec:
  # An eviction is no fault of the Job's, so it does not count towards backoffLimit.
  podFailurePolicy:
    rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]
  template:
    metadata:
      annotations:
        katalyst.kubewharf.io/qos_level: reclaimed_cores
    spec:
      priorityClassName: nodesteward-batch
      restartPolicy: Never
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          # The local cluster's image. Elsewhere, any image with dd will do.
          image: lab.local/busybox:latest
          imagePullPolicy: IfNotPresent
          # Stands for real work: it holds 768Mi, and uses all the CPU that it is given.
          command: [dd, if=/dev/zero, of=/dev/null, bs=768M, count=10000]
          resources:
            limits:
              resource.katalyst.kubewharf.io/reclaimed_millicpu: 300
              resource.katalyst.kubewharf.io/reclaimed_memory: 800Mi
