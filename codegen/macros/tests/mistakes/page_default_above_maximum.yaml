tools:
  - name: get
    scope: nvd:read
    title: Get
    description: Gets.
    endpoint: cves
    record: Cve
    page: {default: 60, max: 50, ordering: any}
    ttl: TTL
    examples: [{}]
