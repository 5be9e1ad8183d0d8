tools:
  - name: get
    scope: nvd:read
    title: Get
    description: Gets.
    endpoint: cves
    record: Cve
    params:
      word: {type: Text, description: A word.}
    rules:
      - {atLeastOne: [wrod]}
    examples: [{}]
