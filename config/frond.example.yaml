# A node of a cluster. Use it with `frond --config frond.yaml`, and try it with
# `frond check --config frond.yaml`. docs/settings.md lists every setting.

listen: 0.0.0.0:8080
data_dir: /var/lib/frond
shutdown_delay: 5s
# redis.listen: 0.0.0.0:6379

# One token on all nodes lets the console and `frond tag` use any of them.
# admin_token_file: /etc/frond/admin.token
# read_token_file: /etc/frond/read.token
# tokens:
#   - name: shop
#     token_file: /etc/frond/shop.token
#     tags: ["shop.*"]
#     can: [get, lease]

log:
  format: json

mysql:
  # Or password_file, to keep the password out of this file.
  dsn: frond:change-me@tcp(127.0.0.1:3306)/frond
  # hosts: [db-a:3306, db-b:3306, db-c:3306]

# Or:
# postgres:
#   dsn: postgres://frond@db-a,db-b/frond
#   password_file: /etc/frond/postgres.password

etcd:
  endpoints:
    - 127.0.0.1:2379

segment:
  cover: 15m
  headroom: 100

snowflake:
  layout: leaf
  reserve: 1h
  # worker_range: 512-1023
  # Without etcd:
  # registry: database
