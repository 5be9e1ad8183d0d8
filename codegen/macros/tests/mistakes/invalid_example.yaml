tools:
  - name: get
    scope: nvd:read
    title: Get
    description: Gets.
    endpoint: cves
    record: Cve
    params:
      since: {type: Date, description: A day.}
    examples: [{since: "2024-02-31"}]
