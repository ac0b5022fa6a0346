# For the Prometheus Operator. Apply it in the namespace of the GeoGenius operator.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: geogenius
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: geogenius
      app.kubernetes.io/component: operator
  podMetricsEndpoints:
    - port: metrics
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: geogenius
spec:
  groups:
    - name: geogenius
      rules:
        - alert: GeoGeniusStalled
          expr: geogenius_resource_info{state="Stalled"} == 1
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.kind }} {{ $labels.resource_namespace }}/{{ $labels.name }} is stalled: {{ $labels.reason }}"
        - alert: GeoGeniusPublicationBehind
          expr: max by (resource_namespace, name, release) (geogenius_resource_info{kind="GeoPublication", state="Reconciling"}) == 1
          for: 1h
          labels: {severity: warning}
          annotations:
            summary: "GeoPublication {{ $labels.resource_namespace }}/{{ $labels.name }} is still waiting for {{ $labels.release }}"
        - alert: GeoGeniusDatabaseUnavailable
          expr: geogenius_database_up == 0
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: The operator cannot use PostgreSQL, so nothing is imported or published
        - alert: GeoGeniusReconcileErrors
          expr: rate(geogenius_reconcile_errors_total[5m]) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "Reconciling a {{ $labels.kind }} keeps failing: see the operator's log"
        - alert: GeoGeniusOperatorAbsent
          expr: absent(geogenius_database_up)
          for: 10m
          labels: {severity: critical}
          annotations:
            summary: The operator is not running, or is not scraped
