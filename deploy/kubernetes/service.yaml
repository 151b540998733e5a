# The address that callers use.
apiVersion: v1
kind: Service
metadata:
  name: frond
spec:
  selector:
    app.kubernetes.io/name: frond
  ports:
    - name: http
      port: 8080
      targetPort: http
---
# Every node, ready or not: Prometheus must keep scraping a node that cannot serve.
apiVersion: v1
kind: Service
metadata:
  name: frond-nodes
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: frond
  ports:
    - name: http
      port: 8080
      targetPort: http
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: frond
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: frond
