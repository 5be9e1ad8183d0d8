tools:
  - name: get
    title: Get
    description: Gets.
    endpoint: cves
    record: Cve
    examples: [{fields: [summary]}]
