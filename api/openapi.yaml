openapi: 3.0.3
info:
  title: Frond
  version: "1"
paths:
  /livez:
    get:
      operationId: livez
      responses:
        "200":
          description: The process is running.
