openapi: 3.0.3
info:
  title: Frond
  version: "1"
  license:
    name: Apache-2.0
    url: https://www.apache.org/licenses/LICENSE-2.0
  description: |
    Unique IDs over HTTP. No ID is issued twice; gaps are allowed.

    In JSON answers an ID, a `max_id` and a range bound are strings, because JavaScript rounds
    integers above 2^53. Requests may give them as strings or as numbers.

    Errors are `application/problem+json` (RFC 9457) with a stable `code`. Besides the statuses
    listed for it, any route may answer 405 (with `Allow`) to another method, 413 to a body over
    64 KiB, 431 to headers over 16 KiB, and 500. An unknown path is a 404 with the code `not_found`.
servers:
  - url: /
tags:
  - name: IDs
    description: |
      Open until some token can `get`. The `get` routes take GET and POST, with or without
      a trailing slash, and ignore query parameters that they do not know.
  - name: Tags
    description: |
      The admin token opens all of these, and the read token those that change nothing. A named token
      that can `manage` opens them for its own tags; to it, any other tag does not exist.
  - name: Operations
    description: Probes, figures and the console.

paths:
  /api/segment/get/{key}:
    parameters:
      - $ref: "#/components/parameters/tag"
      - $ref: "#/components/parameters/count"
      - $ref: "#/components/parameters/format"
    get:
      tags: [IDs]
      operationId: getSegmentIDs
      summary: Take the next IDs of a tag
      security: &client [{}, {clientToken: []}, {namedToken: []}, {adminToken: []}]
      responses: &idResponses
        "200": {$ref: "#/components/responses/IDs"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "501": {$ref: "#/components/responses/NotConfigured"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/OtherProblem"}
    post:
      tags: [IDs]
      operationId: postSegmentIDs
      summary: The same as GET
      security: *client
      responses: *idResponses

  /api/snowflake/get/{key}:
    parameters:
      - name: key
        in: path
        required: true
        description: Any key, unless the layout has business bits; then one of `FROND_SNOWFLAKE_BUSINESS`.
        schema: {type: string}
        example: demo
      - $ref: "#/components/parameters/count"
      - $ref: "#/components/parameters/format"
    get:
      tags: [IDs]
      operationId: getSnowflakeIDs
      summary: Take snowflake IDs
      security: *client
      responses: *idResponses
    post:
      tags: [IDs]
      operationId: postSnowflakeIDs
      summary: The same as GET
      security: *client
      responses: *idResponses

  /api/uuid/get:
    parameters:
      - name: version
        in: query
        description: Version 7 rises with time; version 4 is random.
        schema: {type: integer, enum: [4, 7], default: 7}
      - name: compact
        in: query
        description: Drop the hyphens.
        schema: {type: boolean, default: false}
      - $ref: "#/components/parameters/count"
      - $ref: "#/components/parameters/format"
    get:
      tags: [IDs]
      operationId: getUUIDs
      summary: Take UUIDs
      security: *client
      responses: &uuidResponses
        "200": {$ref: "#/components/responses/IDs"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        default: {$ref: "#/components/responses/OtherProblem"}
    post:
      tags: [IDs]
      operationId: postUUIDs
      summary: The same as GET
      security: *client
      responses: *uuidResponses

  /api/segment/lease/{key}:
    post:
      tags: [IDs]
      operationId: leaseRange
      summary: Take a range of a plain tag, to serve from the caller's memory
      description: A strict or formatted tag answers 409.
      security: *client
      parameters:
        - $ref: "#/components/parameters/tag"
        - name: size
          in: query
          required: true
          description: |
            The length of the range. It is cut to 1% of the tag's space, to its `max_step` or, without
            one, to 1,000,000, and to what is left.
          schema: {type: integer, minimum: 1, maximum: 100000000}
      responses:
        "200":
          description: The caller owns `[start, end)`.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Lease"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "501": {$ref: "#/components/responses/NotConfigured"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/OtherProblem"}

  /api/snowflake/decode/{id}:
    get:
      tags: [IDs]
      operationId: decodeSnowflakeID
      summary: Take a snowflake ID apart, by this node's layout
      security: &decoder [{}, {clientToken: []}, {readToken: []}, {namedToken: []}, {adminToken: []}]
      parameters:
        - name: id
          in: path
          required: true
          schema: {$ref: "#/components/schemas/Decimal"}
          example: "1256557484213448722"
      responses:
        "200":
          description: The fields of the ID.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/SnowflakeParts"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        default: {$ref: "#/components/responses/OtherProblem"}

  /api/snowflake/bounds:
    get:
      tags: [IDs]
      operationId: boundSnowflakeIDs
      summary: The lowest and highest snowflake ID of a span of time
      description: For range queries and partitions. The bounds are not IDs to store.
      security: *decoder
      parameters:
        - name: from
          in: query
          required: true
          description: The span's first instant, in RFC 3339 or Unix milliseconds.
          schema: {type: string}
          example: "2027-01-01T00:00:00Z"
        - name: to
          in: query
          description: The first instant after the span. Without it, the span has no end.
          schema: {type: string}
      responses:
        "200":
          description: Both bounds belong to the span.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Bounds"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        default: {$ref: "#/components/responses/OtherProblem"}

  /decodeSnowflakeId:
    parameters:
      - name: snowflakeId
        in: query
        required: true
        schema: {$ref: "#/components/schemas/Decimal"}
        example: "1256557484213448722"
    get:
      tags: [IDs]
      operationId: decodeSnowflakeIDAsLeaf
      summary: Take a snowflake ID apart, in Leaf's form
      security: *decoder
      responses: &leafResponses
        "200":
          description: The fields of the ID.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/LeafSnowflakeParts"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        default: {$ref: "#/components/responses/OtherProblem"}
    post:
      tags: [IDs]
      operationId: postDecodeSnowflakeIDAsLeaf
      summary: The same as GET
      security: *decoder
      responses: *leafResponses

  /api/admin/tags:
    get:
      tags: [Tags]
      operationId: listTags
      summary: List tags
      security: &reader [{readToken: []}, {namedToken: []}, {adminToken: []}]
      parameters:
        - name: q
          in: query
          description: Keep the tags whose name or description contains this.
          schema: {type: string}
        - name: sort
          in: query
          description: The byte order of the names, or the fullest first.
          schema: {type: string, enum: [biz_tag, space_used], default: biz_tag}
        - name: limit
          in: query
          schema: {type: integer, minimum: 1, maximum: 1000, default: 100}
        - name: after
          in: query
          description: The `next` of the page before.
          schema: {type: string}
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/TagPage"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "501": {$ref: "#/components/responses/NotConfigured"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/OtherProblem"}
    post:
      tags: [Tags]
      operationId: addTag
      summary: Add a tag
      description: A name that was removed keeps its kind and, unless they are given, its limits. It continues above the IDs it has issued.
      security: &admin [{namedToken: []}, {adminToken: []}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NewTag"}
            examples:
              plain:
                value: {biz_tag: order, max_id: "5000", description: Shop orders}
              formatted:
                value:
                  biz_tag: sale
                  format: {prefix: SO, date: YYYYMMDD, time_zone: Asia/Shanghai, digits: 10, scramble: true}
      responses:
        "201": {$ref: "#/components/responses/Tag"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "409": {$ref: "#/components/responses/Conflict"}
        "501": {$ref: "#/components/responses/NotConfigured"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/OtherProblem"}

  /api/admin/tags/{key}:
    parameters:
      - $ref: "#/components/parameters/tag"
    get:
      tags: [Tags]
      operationId: showTag
      summary: Show a tag
      security: *reader
      responses:
        "200": {$ref: "#/components/responses/Tag"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "501": {$ref: "#/components/responses/NotConfigured"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/OtherProblem"}
    put:
      tags: [Tags]
      operationId: putTag
      summary: Add a tag, or bring it to this state
      description: A field that is left out has its default. A `max_id` that the tag has passed is left alone.
      security: *admin
      parameters:
        - $ref: "#/components/parameters/confirm"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/TagFields"}
            example: {step: 5000, description: Shop orders}
      responses:
        "200": {$ref: "#/components/responses/Tag"}
        "201": {$ref: "#/components/responses/Tag"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "409": {$ref: "#/components/responses/Conflict"}
        "501": {$ref: "#/components/responses/NotConfigured"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/OtherProblem"}
    patch:
      tags: [Tags]
      operationId: changeTag
      summary: Change a tag
      description: "`max_id` only moves up, and `strict` and `format` never change: either is a 409."
      security: *admin
      parameters:
        - $ref: "#/components/parameters/confirm"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/TagFields"}
            example: {step: 5000, max_value: null}
      responses:
        "200": {$ref: "#/components/responses/Tag"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "501": {$ref: "#/components/responses/NotConfigured"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/OtherProblem"}
    delete:
      tags: [Tags]
      operationId: removeTag
      summary: Remove a tag
      security: *admin
      responses:
        "204":
          description: Removed. Every node that reaches the database stops serving the tag within five seconds.
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "501": {$ref: "#/components/responses/NotConfigured"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/OtherProblem"}

  /api/admin/tags/{key}/decode/{id}:
    get:
      tags: [Tags]
      operationId: decodeFormattedID
      summary: Show the date and the counter behind a formatted ID
      description: A named token needs only `get`, on this tag. A wrong check character is a 400 that says so.
      security: *reader
      parameters:
        - $ref: "#/components/parameters/tag"
        - name: id
          in: path
          required: true
          schema: {type: string}
      responses:
        "200":
          description: The parts of the ID.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/FormattedParts"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "501": {$ref: "#/components/responses/NotConfigured"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/OtherProblem"}

  /api/admin/decode:
    get:
      tags: [Tags]
      operationId: findFormattedID
      summary: Take a formatted ID apart with each tag whose format fits it
      description: If a format fits but for the check character, and no other does, that is a 400.
      security: *reader
      parameters:
        - name: id
          in: query
          required: true
          schema: {type: string}
      responses:
        "200":
          description: Up to 100 matches, the lowest counter first.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Matches"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "501": {$ref: "#/components/responses/NotConfigured"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/OtherProblem"}

  /api/admin/removed/{key}:
    get:
      tags: [Tags]
      operationId: showRemovedTag
      summary: Show the kind, limits and max_id that a removed tag has left
      security: *reader
      parameters:
        - $ref: "#/components/parameters/tag"
      responses:
        "200": {$ref: "#/components/responses/Tag"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "501": {$ref: "#/components/responses/NotConfigured"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/OtherProblem"}

  /api/admin/sample:
    post:
      tags: [Tags]
      operationId: sampleTag
      summary: Show the first ID that a tag would issue, and store nothing
      security: *reader
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/TagFields"}
            example: {format: {template: "FI/{YY}{MM}/{N}", time_zone: UTC, digits: 4}}
      responses:
        "200":
          description: A scrambled sample is made with a key that is thrown away.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Sample"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        default: {$ref: "#/components/responses/OtherProblem"}

  /api/admin/apply:
    post:
      tags: [Tags]
      operationId: applyTags
      summary: PUT several tags, all of them or none
      security: *admin
      parameters:
        - $ref: "#/components/parameters/confirm"
        - name: dry_run
          in: query
          description: Change nothing.
          schema: {type: boolean, default: false}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/TagList"}
            example: {tags: [{biz_tag: order}, {biz_tag: invoice, strict: true}]}
      responses:
        "200":
          description: One result for each tag, in order. Check `applied`.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Results"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "409": {$ref: "#/components/responses/Conflict"}
        "501": {$ref: "#/components/responses/NotConfigured"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/OtherProblem"}

  /api/admin/status:
    get:
      tags: [Operations]
      operationId: showStatus
      summary: Show this node's stores, worker, clock and buffers
      security: *reader
      parameters:
        - name: tag
          in: query
          description: Keep only these tags. Without it, the 1,000 busiest are listed.
          schema:
            type: array
            items: {type: string}
      responses:
        "200":
          description: The node as it is now.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Status"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        default: {$ref: "#/components/responses/OtherProblem"}

  /api/admin/workers:
    get:
      tags: [Operations]
      operationId: listWorkers
      summary: List the worker slots in use
      security: *reader
      responses:
        "200":
          description: The slots of the cluster, or the one worker of a standalone node.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Workers"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "501": {$ref: "#/components/responses/NotConfigured"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/OtherProblem"}

  /metrics:
    get:
      tags: [Operations]
      operationId: showMetrics
      summary: Prometheus metrics
      description: Behind a token, because the figures give away business volume. One that is limited to some tags gets 403.
      security: *reader
      responses:
        "200":
          description: The Prometheus text format.
          content:
            text/plain:
              schema: {type: string}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        default: {$ref: "#/components/responses/OtherProblem"}

  /livez:
    get:
      tags: [Operations]
      operationId: probeLiveness
      summary: Whether the process runs
      security: []
      responses:
        "200": {$ref: "#/components/responses/OK"}
        default: {$ref: "#/components/responses/OtherProblem"}

  /readyz:
    get:
      tags: [Operations]
      operationId: probeReadiness
      summary: Whether the node should get requests
      description: |
        Turns 200 when segment and snowflake IDs, as far as configured, can both be issued, or after
        five seconds if one can. It stays 200 until the node drains or can issue neither, so that a
        store outage does not take every node out of its load balancer. HEAD and OPTIONS work too.
      security: []
      responses:
        "200": {$ref: "#/components/responses/OK"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/OtherProblem"}

  /openapi.yaml:
    get:
      tags: [Operations]
      operationId: showOpenAPI
      summary: This document
      security: []
      responses:
        "200":
          description: OpenAPI 3.0.
          content:
            application/yaml: {}
        default: {$ref: "#/components/responses/OtherProblem"}

  /console/:
    get:
      tags: [Operations]
      operationId: showConsole
      summary: The console
      description: Its files are open. The page asks for a token and calls the routes above.
      security: []
      responses:
        "200":
          description: The page.
          content:
            text/html: {}
        default: {$ref: "#/components/responses/OtherProblem"}

  /:
    get:
      tags: [Operations]
      operationId: redirectRoot
      summary: Go to the console
      security: []
      responses: &toConsole
        "302":
          description: To `/console/`.
          headers:
            Location:
              required: true
              schema: {type: string}
        default: {$ref: "#/components/responses/OtherProblem"}
  /cache:
    get:
      tags: [Operations]
      operationId: redirectCache
      summary: Leaf's page of buffers; goes to the console
      security: []
      responses: *toConsole
  /db:
    get:
      tags: [Operations]
      operationId: redirectDB
      summary: Leaf's page of rows; goes to the console
      security: []
      responses: *toConsole

components:
  securitySchemes:
    adminToken:
      type: http
      scheme: bearer
      description: "`FROND_ADMIN_TOKEN`, or the contents of `admin.token` in the data directory."
    readToken:
      type: http
      scheme: bearer
      description: "`FROND_READ_TOKEN`."
    clientToken:
      type: http
      scheme: bearer
      description: One of `FROND_CLIENT_TOKENS`.
    namedToken:
      type: http
      scheme: bearer
      description: An entry of `tokens` in the settings file, within its `tags` and its `can`.

  parameters:
    confirm:
      name: confirm
      in: query
      description: |
        Allow what is otherwise a 409: a `max_value` that leaves no ID, and a `max_id` that crosses
        2^53 or skips more than half of the IDs left.
      schema: {type: boolean, default: false}
    tag:
      name: key
      in: path
      required: true
      description: The tag's name, percent-encoded. It must match exactly.
      schema: {$ref: "#/components/schemas/TagName"}
      example: demo
    count:
      name: count
      in: query
      description: Take this many IDs, all of them or none.
      schema: {type: integer, minimum: 1, maximum: 100000}
    format:
      name: format
      in: query
      description: With `json`, the answer is an object. The body never depends on `Accept`.
      schema: {type: string, enum: [text, json], default: text}

  responses:
    IDs:
      description: |
        The bare ID with no newline; with `count`, each ID followed by a newline, in the order issued.
        With `format=json`, an object.
      headers:
        Cache-Control:
          required: true
          schema: {type: string, enum: [no-store]}
      content:
        text/plain:
          schema: {type: string, pattern: '^(\S+|(\S+\n)+)$'}
          example: "1001"
        application/json:
          schema:
            oneOf:
              - $ref: "#/components/schemas/OneID"
              - $ref: "#/components/schemas/ManyIDs"
              - type: integer
                format: int64
                description: As from Leaf, a bare number is labelled JSON when `Accept` lists `application/json` first.
    Tag:
      description: The tag as it is stored.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Tag"}
    OK:
      description: Yes.
      content:
        text/plain:
          schema: {type: string, enum: [ok]}
    InvalidRequest:
      description: "`invalid_request`: `detail` names the parameter or the field."
      content: &problem
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    Unauthorized:
      description: "`unauthorized`: no token, or one that this node does not know."
      headers:
        WWW-Authenticate:
          required: true
          schema: {type: string, enum: [Bearer]}
      content: *problem
    Forbidden:
      description: "`forbidden`: the token is known but does not open this route."
      content: *problem
    NotFound:
      description: "`unknown_tag`: there is no such tag or key."
      content: *problem
    Conflict:
      description: "`tag_exists`; `exhausted` when too few IDs are left; `conflict` when the tag's kind or state rules the request out."
      content: *problem
    NotConfigured:
      description: "`not_configured`: this kind of ID is off on this node, and `detail` names the setting."
      content: *problem
    Unavailable:
      description: "`unavailable`: a store does not answer, or the node cannot prove that an ID is new. Try another node."
      headers:
        Retry-After:
          required: true
          description: Seconds.
          schema: {type: integer, minimum: 1}
      content: *problem
    OtherProblem:
      description: "`too_large` (413, 431), `internal` (500), or another refusal."
      content: *problem

  schemas:
    Decimal:
      type: string
      pattern: "^[0-9]{1,19}$"
      description: An integer of up to 63 bits.
    DecimalOrNumber:
      oneOf:
        - $ref: "#/components/schemas/Decimal"
        - {type: integer, format: int64, minimum: 0}
    Time:
      type: string
      format: date-time
    TagName:
      type: string
      minLength: 1
      maxLength: 128
      description: Any script; no `/`, no control characters, no space at either end; not `.` or `..`.
    TagKind:
      type: string
      enum: [plain, strict, formatted]
      description: "`formatted` whenever the tag has a format, strict or not."
    Description:
      type: string
      maxLength: 256
    Step:
      type: integer
      minimum: 1
      maximum: 2147483647
      description: The smallest range that a node fetches; 1000 unless given.

    Problem:
      type: object
      additionalProperties: false
      required: [title, status, code, detail]
      properties:
        title: {type: string}
        status: {type: integer, minimum: 400, maximum: 599}
        code:
          type: string
          enum:
            - invalid_request
            - unauthorized
            - forbidden
            - unknown_tag
            - not_found
            - method_not_allowed
            - tag_exists
            - conflict
            - exhausted
            - too_large
            - internal
            - not_configured
            - unavailable
        detail: {type: string, minLength: 1, description: The cause and the way out.}
        field: {type: string, description: "The field at fault, such as `format.digits`, if one is."}
        errorMsg: {type: string, description: "The same as `detail`, on `/decodeSnowflakeId` only, for Leaf's clients."}

    OneID:
      type: object
      additionalProperties: false
      required: [id]
      properties:
        id: {type: string, example: "1001"}
    ManyIDs:
      type: object
      additionalProperties: false
      required: [ids]
      properties:
        ids:
          type: array
          minItems: 1
          items: {type: string}
          example: ["1001", "1002"]
    Lease:
      type: object
      additionalProperties: false
      required: [start, end]
      properties:
        start: {$ref: "#/components/schemas/Decimal"}
        end: {$ref: "#/components/schemas/Decimal"}
    SnowflakeParts:
      type: object
      additionalProperties: false
      required: [id, time, worker_id, sequence]
      properties:
        id: {$ref: "#/components/schemas/Decimal"}
        time: {$ref: "#/components/schemas/Time"}
        datacenter_id: {type: integer, description: Where the layout has datacenter bits.}
        worker_id: {type: integer}
        business: {type: integer, description: Where the layout has business bits.}
        sequence: {type: integer}
    LeafSnowflakeParts:
      type: object
      additionalProperties: false
      required: [workerId, sequenceId, timestamp]
      properties:
        workerId: {$ref: "#/components/schemas/Decimal"}
        sequenceId: {$ref: "#/components/schemas/Decimal"}
        timestamp:
          type: string
          description: Unix milliseconds, then the same time in the server's zone.
          example: 1588421624602(2020-05-02 12:13:44.602)
    FormattedParts:
      type: object
      additionalProperties: false
      required: [id, counter]
      properties:
        biz_tag: {type: string, description: Where the request did not name the tag.}
        id: {type: string}
        date: {type: string, description: "The digits of the date that the ID shows, the year first; absent when it shows none."}
        counter: {$ref: "#/components/schemas/Decimal"}
    Matches:
      type: object
      additionalProperties: false
      required: [matches]
      properties:
        matches:
          type: array
          items: {$ref: "#/components/schemas/FormattedParts"}
    Bounds:
      type: object
      additionalProperties: false
      required: [min, max]
      properties:
        min: {$ref: "#/components/schemas/Decimal"}
        max: {$ref: "#/components/schemas/Decimal"}
    Sample:
      type: object
      additionalProperties: false
      required: [id, last]
      properties:
        id: {type: string}
        last:
          description: The counter's highest value.
          allOf: [{$ref: "#/components/schemas/Decimal"}]

    Format:
      type: object
      description: A format that could print one ID twice is refused. Answers leave out the fields that have their default.
      additionalProperties: false
      required: [digits]
      properties:
        template:
          type: string
          maxLength: 96
          description: |
            Letters, digits, spaces and `/ - _ . : # + @`, with `{YYYY}`, `{YY}`, `{MM}` and `{DD}` in any
            order, one `{N}` for the counter, and at most one `{C}`, Luhn's check character.
          example: "INV/{YYYY}/{N}-{C}"
        prefix: {type: string, maxLength: 32, description: "With `date`, the short form of a template. Letters, digits and `- _ . : # + @`."}
        date: {type: string, enum: [YYYY, YYYYMM, YYYYMMDD, YYMM, YYMMDD]}
        time_zone: {type: string, description: Required with any part of a date., example: Asia/Shanghai}
        reset: {type: string, enum: [day, month, year, never], description: When the counter starts again; by default with the finest part of the date.}
        start:
          description: The counter's first value in each period; 1 unless given.
          allOf: [{$ref: "#/components/schemas/DecimalOrNumber"}]
        alphabet: {type: string, enum: [decimal, base32, base62], description: "`base62` needs a case-sensitive column."}
        digits: {type: integer, minimum: 1, maximum: 18, description: "The counter's characters; at most 12 in `base32`, and 10 in `base62`."}
        scramble: {type: boolean, description: Hide the counter behind a permutation. Needs a million values or more and excludes `strict`.}
    Tag:
      type: object
      additionalProperties: false
      required: [biz_tag, kind, step, description, strict, space_used]
      properties:
        biz_tag: {type: string}
        kind: {$ref: "#/components/schemas/TagKind"}
        max_id:
          type: string
          pattern: "^-?[0-9]{1,19}$"
          description: The next ID that no node has taken; absent if the row cannot be read. Only SQL can make it negative.
        period: {type: string, description: "On a tag that resets, the present period, which `max_id` and `space_used` are about."}
        step: {type: integer}
        description: {type: string}
        max_step: {type: integer, format: int64, minimum: 1}
        max_value: {$ref: "#/components/schemas/Decimal"}
        strict: {type: boolean}
        format: {$ref: "#/components/schemas/Format"}
        key_id: {type: string, description: "On a scrambled tag that has issued IDs, a name for its key that does not reveal it."}
        space_used: {type: number, minimum: 0, maximum: 1, description: The share that nodes have taken of the IDs from the tag's first to its last.}
        error: {type: string, description: Why the row cannot be served.}
    TagPage:
      type: object
      additionalProperties: false
      required: [tags, next, total]
      properties:
        tags:
          type: array
          items: {$ref: "#/components/schemas/Tag"}
        next: {type: string, description: Pass it as `after`. Empty on the last page.}
        total: {type: integer, description: The tags on all pages.}
    TagFields:
      type: object
      additionalProperties: false
      properties:
        biz_tag: {$ref: "#/components/schemas/TagName"}
        max_id:
          description: The next ID; on a tag that resets, that of the present period.
          allOf: [{$ref: "#/components/schemas/DecimalOrNumber"}]
        period: {type: string, description: "The period that `max_id` is meant for. If it is over, `max_id` is left alone, or PATCH refuses. Without it, PUT leaves alone the `max_id` that was last set, if that was for an earlier period."}
        step: {$ref: "#/components/schemas/Step"}
        description: {$ref: "#/components/schemas/Description"}
        max_step: {type: integer, format: int64, minimum: 0, nullable: true, description: The largest range that a node fetches. 0 or null clears it.}
        max_value:
          description: The last ID, for narrow columns. 0 or null clears it.
          oneOf:
            - $ref: "#/components/schemas/Decimal"
            - {type: integer, format: int64, minimum: 0, nullable: true}
          nullable: true
        strict: {type: boolean, description: Each ID is larger than every ID that any node has returned. It never changes.}
        format: {$ref: "#/components/schemas/Format"}
        key_id: {type: string, description: PUT refuses unless the tag has this key.}
    NewTag:
      allOf:
        - $ref: "#/components/schemas/TagFields"
        - {type: object, required: [biz_tag]}
    TagList:
      type: object
      additionalProperties: false
      required: [tags]
      properties:
        tags:
          type: array
          maxItems: 200
          items: {$ref: "#/components/schemas/NewTag"}
    Results:
      type: object
      additionalProperties: false
      required: [results, applied]
      properties:
        applied: {type: boolean, description: "False after a dry run, or if any tag was refused."}
        results:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [action]
            properties:
              action: {type: string, enum: [added, changed, unchanged, refused]}
              old: {$ref: "#/components/schemas/Tag"}
              new: {$ref: "#/components/schemas/Tag"}
              errors:
                type: array
                items:
                  type: object
                  additionalProperties: false
                  required: [detail]
                  properties:
                    field: {type: string}
                    detail: {type: string}

    Status:
      type: object
      additionalProperties: false
      required: [node, version, access, token, get_needs_token, time, started_at, ready, draining, standalone, stores, layout, clock, issued, tags]
      properties:
        node: {type: string}
        version: {type: string}
        access: {type: string, enum: [admin, read], description: "`admin` if the request's token can manage tags."}
        token:
          type: object
          description: The request's token.
          additionalProperties: false
          required: [name]
          properties:
            name: {type: string}
            tags:
              type: array
              description: Its patterns; absent if it sees every tag.
              items: {type: string}
        get_needs_token: {type: boolean, description: Whether getting IDs needs a token.}
        time: {$ref: "#/components/schemas/Time"}
        started_at: {$ref: "#/components/schemas/Time"}
        ready: {type: boolean}
        not_ready: {type: string, description: Why the node is not ready.}
        draining: {type: boolean}
        standalone: {type: boolean, description: "Whether the node shares no store, so that a second one would issue the same IDs."}
        cluster:
          type: object
          description: Absent on a standalone node.
          additionalProperties: false
          properties:
            id: {type: string}
            term: {type: string, description: Names one database server's unbroken time as primary.}
            term_began: {$ref: "#/components/schemas/Time"}
            nodes: {type: integer, description: How many nodes are running.}
            error: {type: string, description: Why the node cannot tell that its stores are one cluster.}
        stores:
          type: object
          description: A store that is not configured is absent.
          additionalProperties: false
          properties:
            database: {$ref: "#/components/schemas/DatabaseHealth"}
            etcd: {$ref: "#/components/schemas/EtcdHealth"}
        segment: {$ref: "#/components/schemas/SegmentStatus"}
        worker: {$ref: "#/components/schemas/WorkerStatus"}
        layout: {$ref: "#/components/schemas/Layout"}
        clock:
          type: object
          additionalProperties: false
          required: [steps, ahead_ms, skew_ms, leap_ms]
          properties:
            steps: {type: integer, description: How often the wall clock has jumped since the start.}
            ahead_ms: {type: integer, format: int64, description: The last snowflake timestamp minus the wall clock.}
            skew_ms: {type: integer, format: int64, description: This node's clock minus the cluster's.}
            leap_ms: {type: integer, format: int64, description: How far the wall clock has leapt ahead of the time that the node goes by.}
        issued:
          type: object
          description: >-
            IDs since the start. A token that does not see all tags gets only `segment`: the sum over
            its own tags in use, leases included, which falls when one goes out of use.
          additionalProperties: false
          required: [segment]
          properties:
            segment: {$ref: "#/components/schemas/Decimal"}
            lease: {$ref: "#/components/schemas/Decimal"}
            snowflake: {$ref: "#/components/schemas/Decimal"}
            uuid: {$ref: "#/components/schemas/Decimal"}
        tags:
          type: array
          description: Only tags in use on this node.
          items: {$ref: "#/components/schemas/TagStatus"}
    DatabaseHealth:
      type: object
      additionalProperties: false
      required: [kind, up]
      properties:
        kind: {type: string, enum: [mysql, postgres, sqlite]}
        up: {type: boolean}
        host: {type: string, description: The host in use.}
        writable_hosts:
          type: array
          description: More than one is a fault.
          items: {type: string}
        error: {type: string}
    EtcdHealth:
      type: object
      additionalProperties: false
      required: [up]
      properties:
        up: {type: boolean}
        quota_used: {type: number, minimum: 0, description: The share of its quota that etcd's data takes.}
        warning: {type: string, description: What will go wrong unless someone acts.}
        error: {type: string}
    SegmentStatus:
      type: object
      description: Absent where segment IDs are off.
      additionalProperties: false
      required: [tags_in_use, rewinds, unpublished_marks, cover_seconds]
      properties:
        tags_in_use: {type: integer}
        rewinds: {type: integer, description: How often a `max_id` was found below its fence since the start.}
        unpublished_marks: {type: boolean, description: Whether the node has taken ranges that etcd's fence does not yet know.}
        cover_seconds: {type: number, description: How long a database outage the buffers are sized for.}
    WorkerStatus:
      type: object
      description: Absent where snowflake IDs are off. Without a slot it has only `serving` and `error`.
      additionalProperties: false
      required: [serving]
      properties:
        serving: {type: boolean}
        source: {type: string, enum: [etcd, database, file, standalone]}
        worker_id: {type: integer}
        datacenter_id: {type: integer}
        ceiling:
          description: The last timestamp that the node may issue; absent on a standalone node.
          allOf: [{$ref: "#/components/schemas/Time"}]
        mark:
          description: At or above every timestamp issued, and synced to the worker file.
          allOf: [{$ref: "#/components/schemas/Time"}]
        error: {type: string}
    Layout:
      type: object
      additionalProperties: false
      required: [epoch, time_bits, datacenter_bits, worker_bits, business_bits, sequence_bits, ends_at]
      properties:
        epoch: {$ref: "#/components/schemas/Time"}
        time_bits: {type: integer}
        datacenter_bits: {type: integer}
        worker_bits: {type: integer}
        business_bits: {type: integer}
        sequence_bits: {type: integer}
        ends_at: {$ref: "#/components/schemas/Time"}
    TagStatus:
      type: object
      additionalProperties: false
      required: [biz_tag, kind, issued, rate, buffered, space_used]
      properties:
        biz_tag: {type: string}
        kind: {$ref: "#/components/schemas/TagKind"}
        strict: {type: boolean}
        issued: {$ref: "#/components/schemas/Decimal"}
        rate: {type: number, minimum: 0, description: "IDs asked for, a second, over about the last minute."}
        buffered: {$ref: "#/components/schemas/Decimal"}
        seconds_left:
          type: number
          minimum: 0
          description: How long the buffers would last if the database stopped now; absent when the tag is idle or strict.
        seconds_without_etcd: {type: number, minimum: 0, description: How long the tag would last if etcd stopped now.}
        space_used: {type: number, minimum: 0, maximum: 1}
        period: {type: string, description: "The date in use, on a dated tag."}
        ranges:
          type: array
          description: The range in use, then any in reserve. A strict tag has none.
          items:
            type: object
            additionalProperties: false
            required: [start, next, end]
            properties:
              start: {$ref: "#/components/schemas/Decimal"}
              next: {$ref: "#/components/schemas/Decimal"}
              end: {$ref: "#/components/schemas/Decimal"}
        error: {type: string, description: Why the last fetch failed.}

    Workers:
      type: object
      additionalProperties: false
      required: [free_slots, workers]
      properties:
        free_slots: {type: integer, minimum: 0}
        workers:
          type: array
          items: {$ref: "#/components/schemas/Slot"}
    Slot:
      type: object
      description: The holder may issue timestamps above `floor` and up to `ceiling`. A standalone worker has neither.
      additionalProperties: false
      required: [worker_id, node, live, self]
      properties:
        worker_id: {type: integer}
        datacenter_id: {type: integer}
        node: {type: string}
        live: {type: boolean, description: Whether the holder's lease is alive.}
        self: {type: boolean, description: Whether the holder is the node that answers.}
        floor: {$ref: "#/components/schemas/Time"}
        ceiling: {$ref: "#/components/schemas/Time"}
        clock_skew_ms:
          type: integer
          format: int64
          description: The holder's clock minus this node's; absent until measured, or when not live.
