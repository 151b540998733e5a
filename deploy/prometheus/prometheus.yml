# A whole Prometheus configuration that watches the two nodes of docker-compose.yml.
global:
  # The alerts take rates over one minute, and so need a scrape at least every 30 s.
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  # FrondNodeDown looks for this job name.
  - job_name: frond
    authorization:
      # FROND_READ_TOKEN. Elsewhere, keep it out of this file with credentials_file.
      credentials: local-read
    # Each node by its own address, never through a load balancer.
    static_configs:
      - targets: ["127.0.0.1:8080", "127.0.0.1:8081"]
