apiVersion: v2
name: nodesteward
description: Offers host devices to pods, and cordons idle nodes until they are needed
type: application
# Both equal the VERSION file at the top of the repository.
version: 0.1.0
appVersion: "0.1.0"
keywords: [device-plugin, cdi, node-agent, cordon]
annotations:
  licenses: Apache-2.0
