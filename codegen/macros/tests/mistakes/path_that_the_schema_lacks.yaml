records:
  Other:
    source: cves
    fields:
      links: {list: string, computed: [references.uri]}
