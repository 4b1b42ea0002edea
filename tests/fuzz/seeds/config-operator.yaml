{"resourceList":[{"resourceName":"vf","selectors":{"pfNames":["ens2f0#0-3"],"IsRdma":false},"SelectorObj":null}],"configList":null}
