records:
  Other:
    source: cves
    fields:
      published: {type: integer}
