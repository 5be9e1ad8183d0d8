/** What a plugin is given. An executable reads the same as JSON on stdin. */
export interface Context {
  /** Without keys. */
  target: string;
  transport: "http" | "stdio";
  /** The handshake's result. */
  initializeResponse: Record<string, unknown> | null;
  toolsList: { name: string; description?: string; inputSchema?: { properties?: Record<string, object> } }[];
  resourcesList: object[];
  promptsList: object[];
  errorProbeResponses: object[];
  /** The plugin's entry in `rules`. */
  config: Record<string, unknown>;
}

export interface Finding {
  /** `PLUGIN:NAME`, so that `skip` can name one check or the whole plugin. */
  checkId: string;
  severity: "critical" | "high" | "medium" | "low" | "info";
  title: string;
  cvssScore?: number;
  component?: string;
  description?: string;
  remediation?: string;
  confidence?: "deterministic" | "heuristic";
  evidence?: Record<string, unknown>;
}

export interface Plugin {
  id: string;
  check(context: Context): Promise<Finding[]>;
}
