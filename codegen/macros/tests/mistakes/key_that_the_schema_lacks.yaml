records:
  Other:
    source: cves
    fields:
      status: {type: string, from: vulnStatuss}
