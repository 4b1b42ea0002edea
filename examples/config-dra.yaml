# The mock GPUs through DRA, a library that profiles may ask for, and a link whose subnet the agent cannot see.
domain: huawei.com
devices:
  - name: gpu
    api: dra
    attributes: {model: mock, memoryGiB: 80, index: $(number)}
    ids: name
    groups:
      - paths: [{path: /mock/dev/gpu_*}]
    mounts:
      - hostPath: /mock/so/$(name).so
      - {hostPath: /mock/bin/list_dev.sh, containerPath: /usr/local/bin/list_dev.sh}

libraries:
  # A stand-in from `nodesteward mockdev`. It is no real library, so a program that is not static warns and goes on.
  - name: rdma
    hostPath: /mock/so/gpu_0.so
    containerPath: /usr/lib/librdma-acc.so
    env: {ACC_MODE: fast}

links:
  - {name: eth1.7, subnets: [10.7.0.0/16]}
