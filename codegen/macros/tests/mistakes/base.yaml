# What each case adds its one mistake to.
settings:
  TTL: {default: 60, min: 1, max: 600, description: Freshness.}
endpoints:
  cves: {path: /cves, schema: cve_api_json_2.0.schema, items: vulnerabilities.cve, id: id, keep: {by: [id], ttl: TTL}}
common:
  fields: {description: Keys.}
  metaOnly: {description: No items.}
  pageSize: {description: Size.}
  cursor: {type: Text, description: Next page.}
records:
  Meta: {fields: {}}
  Pagination: {fields: {}}
  Cve: {source: cves, fields: {id: {type: string}}}
