# Chart values that offer the mock GPUs that `nodesteward mockdev` makes, and ten NPUs that are only counted.
agent:
  config:
    domain: huawei.com
    devices:
      - name: gpu
        cdi: false # true delivers the same through CDI files
        ids: name
        attributes: {memoryGiB: 80} # for claims to select by, with --set agent.api=dra
        groups:
          - paths: [{path: /mock/dev/gpu_*}]
        mounts:
          - hostPath: /mock/so/$(name).so
          - {hostPath: /mock/bin/list_dev.sh, containerPath: /usr/local/bin/list_dev.sh}
      - name: npu
        count: 10
