/** A run's page in the Temporal Web UI whose address is `ui`. */
export const webUiUrl = (ui: string, namespace: string, id: string): string =>
  `${ui.replace(/\/+$/, '')}/namespaces/${encodeURIComponent(namespace)}/workflows/${encodeURIComponent(id)}`;
