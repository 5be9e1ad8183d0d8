instructions: ["Ask about {cveId}."]
