tools:
  - name: get
    title: Get
    description: Gets.
    endpoint: cves
    record: Cve
    params:
      word: {type: Text, description: A word.}
    rules:
      - {atLeastOne: [wrod]}
    examples: [{}]
