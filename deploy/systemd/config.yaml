# What the nodesteward agent offers on this node. A running agent takes up changes by itself.
# `nodesteward check FILE` validates a config, and `nodesteward devices` shows what this one finds.
#
# For example, to let ten containers at a time ask for example.com/fuse:
#
#   domain: example.com
#   devices:
#     - name: fuse
#       groups: [{count: 10, paths: [{path: /dev/fuse}]}]
devices: []
