"""Prints what redis-py gets from Frond. Arguments: a URL, and the authority's file."""
import sys

import redis

url, authority = sys.argv[1:]
client = redis.from_url(url, decode_responses=True, **({"ssl_ca_certs": authority} if authority else {}))
print(client.incr("python"))
print(client.incrby("python", 10))
print(*client.pipeline(transaction=False).incr("python").incr("python").execute(), sep="\n")
print(*client.execute_command("FROND.NEXT", "python", 2), sep="\n")
try:
    client.incr("none")
except redis.ResponseError as refusal:
    print(refusal)
