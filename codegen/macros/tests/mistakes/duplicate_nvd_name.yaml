tools:
  - name: get
    scope: nvd:read
    title: Get
    description: Gets.
    endpoint: cves
    record: Cve
    params:
      word: {type: Text, nvd: q, description: A word.}
      phrase: {type: Text, nvd: q, description: A phrase.}
    examples: [{}]
