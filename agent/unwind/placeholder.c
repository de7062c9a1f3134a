// Placeholder until the first real source file lands; delete it then.
typedef int agent_placeholder;
