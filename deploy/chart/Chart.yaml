apiVersion: v2
name: nodesteward
description: A small node agent that offers host devices to pods
type: application
# Both equal the VERSION file at the top of the repository.
version: 0.1.0
appVersion: "0.1.0"
keywords: [device-plugin, cdi, node-agent]
annotations:
  licenses: Apache-2.0
