openapi: 3.1.0
info:
  title: mdpd
  version: 0.2.0
  summary: Solves Markov decision processes, and proves each answer.
  description: |
    POST a model with its options, and get back values, a policy and an `error_bound`.
    In every state, `values` is within that bound of the true optimal value, and of what following
    `policy` really earns. The bound covers rounding, and holds when a run stops early.

    A request is one flat JSON object: one model form plus options. A model may also come as a file,
    such as formulas, CSV rows, NumPy npz or PRISM, with its options in the query string. Any option may be given in the
    query string, which wins over the body. `Content-Encoding: gzip` works on every body.

    Errors are RFC 9457 problem documents. Every reply has an `X-Request-Id`.
servers:
  - url: /
security:
  - bearer: []
  - {}
tags:
  - name: Operations
    description: Send a request and wait for its answer. If the client leaves, the work stops.
  - name: Jobs
    description: The same operations, kept on disk, to be watched, cancelled and fetched later.
  - name: Models
    description: Upload a model once, then name it as `model` in any request.
  - name: Service
    description: The dashboard, examples, this description, probes and metrics.

paths:
  /solve:
    post:
      tags: [Operations]
      operationId: solve
      summary: Find the optimal values and policy
      parameters: &query
        - $ref: "#/components/parameters/gamma"
        - $ref: "#/components/parameters/discount_rate"
        - $ref: "#/components/parameters/horizon"
        - $ref: "#/components/parameters/criterion"
        - $ref: "#/components/parameters/goal"
        - $ref: "#/components/parameters/avoid"
        - $ref: "#/components/parameters/objective"
        - $ref: "#/components/parameters/algorithm"
        - $ref: "#/components/parameters/tolerance"
        - $ref: "#/components/parameters/max_iterations"
        - $ref: "#/components/parameters/time_limit"
        - $ref: "#/components/parameters/start"
        - $ref: "#/components/parameters/at"
        - $ref: "#/components/parameters/columns"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/SolveRequest"}
            example:
              transitions:
                - {state: low, action: wait, next: low, probability: 1, reward: 0}
                - {state: low, action: charge, next: high, probability: 1, reward: -1}
                - {state: high, action: work, next: high, probability: 0.7, reward: 2}
                - {state: high, action: work, next: low, probability: 0.3, reward: 2}
              gamma: 0.9
          text/x-mdpd: &formulas
            schema: {type: string, description: "Formulas, as the whole body."}
          text/x-prism: &prism
            schema: {type: string, description: "A model in the PRISM language, as the whole body."}
          text/x-drn: &drn
            schema: {type: string, description: "A model in Storm's DRN format, as the whole body."}
          application/x-umb: &umb
            schema: {type: string, format: binary, description: "A model in the UMB format, as the whole body."}
          text/x-cassandra: &cassandra
            schema: {type: string, description: "An MDP in Cassandra's format, as the whole body."}
          application/x-jani: &jani
            schema: {type: string, description: "A JANI model, as the whole body."}
          text/csv: &csv
            schema: {$ref: "#/components/schemas/CsvRows"}
          application/x-npz: &npz
            schema: {$ref: "#/components/schemas/Npz"}
          multipart/form-data: &files
            schema: {$ref: "#/components/schemas/Files"}
      responses:
        "200":
          description: The answer, also when the run stopped early. It is gzipped if it is large and the client accepts that.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Answer"}
            text/csv: &table
              schema: {$ref: "#/components/schemas/CsvAnswer"}
            application/x-npz: &arrays
              schema: {$ref: "#/components/schemas/NpzAnswer"}
        "400": &400 {$ref: "#/components/responses/Malformed"}
        "401": &401 {$ref: "#/components/responses/Unauthorized"}
        "403": &403 {$ref: "#/components/responses/Forbidden"}
        "404": &404 {$ref: "#/components/responses/NotFound"}
        "406": &406 {$ref: "#/components/responses/NotAcceptable"}
        "409": &409 {$ref: "#/components/responses/Conflict"}
        "413": &413 {$ref: "#/components/responses/TooLarge"}
        "415": &415 {$ref: "#/components/responses/Unsupported"}
        "422": &422 {$ref: "#/components/responses/Invalid"}
        "500": &500 {$ref: "#/components/responses/Damaged"}
        "503": &503 {$ref: "#/components/responses/Busy"}

  /validate:
    post:
      tags: [Operations]
      operationId: validate
      summary: Read and check a model without solving it
      parameters:
        - name: list_up_to
          in: query
          description: Also list the model as `pairs`, if it has at most this many transitions.
          schema: {type: integer, minimum: 0}
      requestBody: &model-body
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/SolveRequest"}
            example: {grid: {map: [SFFF, FHFH, FFFH, HFFG]}}
          text/x-mdpd: *formulas
          text/x-prism: *prism
          text/x-drn: *drn
          application/x-umb: *umb
          text/x-cassandra: *cassandra
          application/x-jani: *jani
          text/csv: *csv
          application/x-npz: *npz
          multipart/form-data: *files
      responses:
        "200":
          description: The model is valid.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ModelSummary"}
            application/x-npz: *arrays
        "400": *400
        "401": *401
        "403": *403
        "404": *404
        "406": *406
        "409": *409
        "413": *413
        "415": *415
        "422": *422
        "500": *500
        "503": *503

  /evaluate:
    post:
      tags: [Operations]
      operationId: evaluate
      summary: Find what a given policy earns, and its regret
      parameters: *query
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/EvaluateRequest"}
            example: {grid: {map: [SF, FG]}, gamma: 0.9, policy: [2, 1, 2, 0]}
          text/x-mdpd: *formulas
          text/x-prism: *prism
          text/x-drn: *drn
          application/x-umb: *umb
          text/x-cassandra: *cassandra
          application/x-jani: *jani
          text/csv: *csv
          application/x-npz: *npz
          multipart/form-data: *files
      responses:
        "200":
          description: The policy's values, within `error_bound`.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Evaluation"}
            text/csv: *table
            application/x-npz: *arrays
        "400": *400
        "401": *401
        "403": *403
        "404": *404
        "406": *406
        "409": *409
        "413": *413
        "415": *415
        "422": *422
        "500": *500
        "503": *503

  /simulate:
    post:
      tags: [Operations]
      operationId: simulate
      summary: Run seeded episodes, and describe their returns
      parameters: *query
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/SimulateRequest"}
            example: {grid: {map: [SF, FG]}, gamma: 0.9, start: 0, episodes: 1000, steps: 100, seed: 1}
          text/x-mdpd: *formulas
          text/x-prism: *prism
          text/x-drn: *drn
          application/x-umb: *umb
          text/x-cassandra: *cassandra
          application/x-jani: *jani
          text/csv: *csv
          application/x-npz: *npz
          multipart/form-data: *files
      responses:
        "200":
          description: The distribution of the discounted return.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Simulation"}
            application/x-npz: *arrays
        "400": *400
        "401": *401
        "403": *403
        "404": *404
        "406": *406
        "409": *409
        "413": *413
        "415": *415
        "422": *422
        "500": *500
        "503": *503

  /sweep:
    post:
      tags: [Operations]
      operationId: sweep
      summary: Solve at several gammas, and find where the policy changes
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/SweepRequest"}
            example: {grid: {map: [SFFF, FHFH, FFFH, HFFG]}, gammas: [0.8, 0.9, 0.99]}
          text/x-mdpd: *formulas
          text/x-prism: *prism
          text/x-drn: *drn
          application/x-umb: *umb
          text/x-cassandra: *cassandra
          application/x-jani: *jani
          text/csv: *csv
          application/x-npz: *npz
          multipart/form-data: *files
      responses:
        "200":
          description: An answer for each gamma.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Sweep"}
            text/csv: *table
            application/x-npz: *arrays
        "400": *400
        "401": *401
        "403": *403
        "404": *404
        "406": *406
        "409": *409
        "413": *413
        "415": *415
        "422": *422
        "500": *500
        "503": *503

  /frontier:
    post:
      tags: [Operations]
      operationId: frontier
      summary: Find the corners of the trade-off between two measures
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/FrontierRequest"}
            example:
              formulas: "state x in 0..0\naction a in 0..2\nmeasure gain = sqrt(a)\nmeasure fuel = a"
              gamma: 0.5
              start: 0
              minimize: fuel
              maximize: gain
          text/x-mdpd: *formulas
          text/x-prism: *prism
          text/x-drn: *drn
          application/x-umb: *umb
          text/x-cassandra: *cassandra
          application/x-jani: *jani
          text/csv: *csv
          application/x-npz: *npz
          multipart/form-data: *files
      responses:
        "200":
          description: Each corner, with its policy and its price.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Frontier"}
            text/csv: *table
            application/x-npz: *arrays
        "400": *400
        "401": *401
        "403": *403
        "404": *404
        "406": *406
        "409": *409
        "413": *413
        "415": *415
        "422": *422
        "500": *500
        "503": *503

  /batch:
    post:
      tags: [Operations]
      operationId: batch
      summary: Run an operation for many scenarios
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/BatchRequest"}
            example: {grid: {map: [SFFF, FHFH, FFFH, HFFG]}, scenarios: [{gamma: 0.8}, {horizon: 10}]}
          text/csv: *csv
          application/x-npz: *npz
          multipart/form-data: *files
      responses:
        "200":
          description: An answer or a problem document for each scenario.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Batch"}
            text/csv: *table
            application/x-npz: *arrays
        "400": *400
        "401": *401
        "403": *403
        "404": *404
        "406": *406
        "409": *409
        "413": *413
        "415": *415
        "422": *422
        "500": *500
        "503": *503

  /progress/{id}:
    get:
      tags: [Operations]
      operationId: getProgress
      summary: See how far an operation has come, while its caller waits
      parameters:
        - {name: id, in: path, required: true, description: The `X-Request-Id` that the operation was sent with., schema: {type: string, pattern: "^[A-Za-z0-9_-][A-Za-z0-9._-]{0,63}$"}}
      responses:
        "200":
          description: Its latest iteration; before that, the share of the states that formulas have expanded, or nothing; for a batch, its scenarios.
          content:
            application/json:
              schema:
                type: object
                properties:
                  iteration: {type: integer, minimum: 1}
                  error_bound: {$ref: "#/components/schemas/Bound"}
                  tolerance: {$ref: "#/components/schemas/Bound"}
                  expanded: {type: number, minimum: 0, maximum: 1}
                  scenarios_done: {type: integer, minimum: 0}
                  scenarios: {type: integer, minimum: 1}
        "401": *401
        "403": *403
        "404": *404
        "413": *413

  /jobs:
    post:
      tags: [Jobs]
      operationId: submitJob
      summary: Queue an operation as a job
      description: |
        Takes what `/solve` takes, or with `operation` what that operation takes; with `scenarios` it is a batch. A body of up to 1 MiB
        is read at once, and refused if its model or an option is wrong, or if it names a stored model
        that is not there. Any other fault, such as an option that does not suit a stored model, is found
        when the job runs, and makes it `failed`.
      parameters:
        - name: Idempotency-Key
          in: header
          description: Sending the same request again under the same key gives the same job. Another request under it gets 409.
          schema: {type: string, minLength: 1, maxLength: 255, pattern: "^[!-~]([ -~]*[!-~])?$"}
        - name: operation
          in: query
          schema: {$ref: "#/components/schemas/Operation"}
        - $ref: "#/components/parameters/gamma"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/JobRequest"}
            example: {grid: {map: [SFFF, FHFH, FFFH, HFFG]}, gamma: 0.99}
          text/x-mdpd: *formulas
          text/x-prism: *prism
          text/x-drn: *drn
          application/x-umb: *umb
          text/x-cassandra: *cassandra
          application/x-jani: *jani
          text/csv: *csv
          application/x-npz: *npz
          multipart/form-data: *files
      responses:
        "202":
          description: The job is on disk.
          headers: &location
            Location:
              required: true
              schema: {type: string}
          content: &job
            application/json:
              schema: {$ref: "#/components/schemas/Job"}
          links:
            get: {operationId: getJob, parameters: &same-id {id: "$response.body#/id"}}
            result: {operationId: getJobResult, parameters: *same-id}
            cancel: {operationId: cancelJob, parameters: *same-id}
            delete: {operationId: deleteJob, parameters: *same-id}
        "400": *400
        "401": *401
        "403": *403
        "404": *404
        "409": *409
        "413": *413
        "415": *415
        "422": *422
        "500": *500
        "503": *503
    get:
      tags: [Jobs]
      operationId: listJobs
      summary: List jobs, newest first
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/before"
        - name: state
          in: query
          schema: {$ref: "#/components/schemas/JobState"}
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                type: object
                required: [jobs, next]
                properties:
                  jobs: {type: array, items: {$ref: "#/components/schemas/Job"}}
                  next: {$ref: "#/components/schemas/NextPage"}
        "401": *401
        "403": *403
        "422": *422
        "503": *503

  /jobs/{id}:
    parameters: &id
      - $ref: "#/components/parameters/id"
    get:
      tags: [Jobs]
      operationId: getJob
      summary: A job's state and latest progress
      responses:
        "200": {description: The job., content: *job}
        "401": *401
        "403": *403
        "404": *404
        "503": *503
    delete:
      tags: [Jobs]
      operationId: deleteJob
      summary: Stop a job and forget it
      responses:
        "204": {description: It is gone.}
        "401": *401
        "403": *403
        "404": *404
        "503": *503

  /jobs/{id}/result:
    parameters: *id
    get:
      tags: [Jobs]
      operationId: getJobResult
      summary: A job's answer
      description: |
        409 until there is one. A failed job gives the refusal that its operation would have given,
        with that status. `Accept`, `Accept-Encoding` and `at` work as on `/solve`.
      parameters:
        - $ref: "#/components/parameters/at"
      responses:
        "200":
          description: What its operation answers.
          content:
            application/json:
              schema:
                anyOf:
                  - $ref: "#/components/schemas/Answer"
                  - $ref: "#/components/schemas/ModelSummary"
                  - $ref: "#/components/schemas/Evaluation"
                  - $ref: "#/components/schemas/Simulation"
                  - $ref: "#/components/schemas/Sweep"
                  - $ref: "#/components/schemas/Frontier"
                  - $ref: "#/components/schemas/Batch"
            text/csv: *table
            application/x-npz: *arrays
        "400": *400
        "401": *401
        "403": *403
        "404": *404
        "406": *406
        "409": *409
        "413": *413
        "415": *415
        "422": *422
        "500":
          description: The job is damaged in the store, or the server died on each of three attempts at it.
          content: &problem
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
        "503": *503

  /jobs/{id}/events:
    parameters: *id
    get:
      tags: [Jobs]
      operationId: watchJob
      summary: Follow a job as server-sent events
      description: |
        Up to ten `progress` events a second, slowing to one, whose data is a `Progress`; a comment
        every five seconds; then one `end`, whose data is the `Job`, or
        `{"id": ..., "state": "deleted"}`.
        A finished job replays its last `progress` and its `end`. A stream that closes without an
        `end` should be opened again, as `EventSource` does.
      parameters:
        - name: key
          in: query
          description: Stands in for the token, for this stream alone. The job's `events_url` has it.
          schema: {type: string}
        - name: Last-Event-ID
          in: header
          description: Resume after this event.
          schema: {type: string}
      responses:
        "200":
          description: The stream.
          content:
            text/event-stream:
              schema: {}
        "204": {description: The client has already seen the `end`.}
        "401": *401
        "403": *403
        "404": *404
        "503": *503

  /jobs/{id}/cancel:
    parameters: *id
    post:
      tags: [Jobs]
      operationId: cancelJob
      summary: Stop a job, and keep its best answer so far
      description: It waits up to half a second for the job to stop. A job that has finished stays as it is.
      responses:
        "200": {description: The job., content: *job}
        "401": *401
        "403": *403
        "404": *404
        "413": *413
        "503": *503

  /models:
    post:
      tags: [Models]
      operationId: storeModel
      summary: Store a model
      description: Options that come with it become the defaults of the requests that name it.
      requestBody: *model-body
      responses:
        "201":
          description: The model is valid, and on disk.
          headers: *location
          content: &stored-model
            application/json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/StoredModel"
                  - $ref: "#/components/schemas/ModelSummary"
          links:
            get: {operationId: getModel, parameters: *same-id}
            delete: {operationId: deleteModel, parameters: *same-id}
        "400": *400
        "401": *401
        "403": *403
        "404": *404
        "413": *413
        "415": *415
        "422": *422
        "503": *503
    get:
      tags: [Models]
      operationId: listModels
      summary: List stored models, newest first
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/before"
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                type: object
                required: [models, next]
                properties:
                  models: {type: array, items: {$ref: "#/components/schemas/StoredModel"}}
                  next: {$ref: "#/components/schemas/NextPage"}
        "401": *401
        "403": *403
        "422": *422
        "503": *503

  /models/{id}:
    parameters: *id
    get:
      tags: [Models]
      operationId: getModel
      summary: A stored model's size and labels
      responses:
        "200": {description: The model's summary., content: *stored-model}
        "401": *401
        "403": *403
        "404": *404
        "500": *500
        "503": *503
    delete:
      tags: [Models]
      operationId: deleteModel
      summary: Delete a stored model
      description: Solves that are using it go on. Queued jobs that name it will fail.
      responses:
        "204": {description: It is gone.}
        "401": *401
        "403": *403
        "404": *404
        "503": *503

  /:
    get:
      tags: [Service]
      operationId: dashboard
      summary: The dashboard
      security: []
      responses:
        "200":
          description: Its page, which loads the rest from `/web/`.
          content:
            text/html:
              schema: {type: string}
        "403": *403

  /examples:
    get:
      tags: [Service]
      operationId: listExamples
      summary: List the ready-made requests
      security: []
      responses:
        "200":
          description: Every example.
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  required: [name, title, description, url, file_url]
                  properties:
                    name: {type: string}
                    title: {type: string}
                    description: {type: string}
                    url: {type: string, description: Of the example as a JSON request.}
                    file_url: {type: string, description: "Of its file, which is JSON or formulas."}
        "403": *403
        "503": *503

  /examples/{name}:
    get:
      tags: [Service]
      operationId: getExample
      summary: A ready-made request for `/solve`
      security: []
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}, example: frozenlake}
      responses:
        "200":
          description: The request, or for a name that ends in `.mdpd` its formulas alone.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/SolveRequest"}
            text/x-mdpd:
              schema: {type: string}
        "403": *403
        "404": *404

  /openapi.yaml:
    get:
      tags: [Service]
      operationId: describeAsYaml
      summary: This description
      security: []
      responses:
        "200":
          description: OpenAPI 3.1.
          content:
            application/yaml:
              schema: {}
        "403": *403

  /openapi.json:
    get:
      tags: [Service]
      operationId: describeAsJson
      summary: This description, as JSON
      security: []
      responses:
        "200":
          description: OpenAPI 3.1.
          content:
            application/json:
              schema: {type: object}
        "403": *403

  /healthz:
    get:
      tags: [Service]
      operationId: health
      summary: Whether the process is alive
      security: []
      responses:
        "200":
          description: It is.
          content:
            application/json:
              schema:
                type: object
                required: [status, version]
                properties:
                  status: {const: ok}
                  version: {type: string}
        "403": *403

  /readyz:
    get:
      tags: [Service]
      operationId: readiness
      summary: Whether it takes new work
      description: It stays ready while its store is away or damaged, since it still solves. It gives 503 while it drains.
      security: []
      responses:
        "200":
          description: It does.
          content:
            application/json:
              schema:
                type: object
                required: [status, store]
                properties:
                  status: {const: ready}
                  store: {enum: [ok, away, damaged]}
        "403": *403
        "503": *503

  /metrics:
    get:
      tags: [Service]
      operationId: metrics
      summary: Metrics for Prometheus
      responses:
        "200":
          description: The text format.
          content:
            text/plain:
              schema: {type: string}
        "401": *401
        "403": *403

components:
  securitySchemes:
    bearer:
      type: http
      scheme: bearer
      description: Needed only where the server has a token.

  parameters:
    id: {name: id, in: path, required: true, schema: {$ref: "#/components/schemas/Id"}}
    limit:
      name: limit
      in: query
      schema: {type: integer, minimum: 1, maximum: 1000, default: 50}
    before:
      name: before
      in: query
      description: Where the page starts. Take it from the last page's `next`.
      schema: {type: integer, format: int64, minimum: 1}
    gamma: {name: gamma, in: query, schema: {$ref: "#/components/schemas/Gamma"}}
    discount_rate: {name: discount_rate, in: query, schema: {$ref: "#/components/schemas/DiscountRate"}}
    horizon: {name: horizon, in: query, schema: {$ref: "#/components/schemas/Horizon"}}
    criterion: {name: criterion, in: query, schema: {$ref: "#/components/schemas/Criterion"}}
    goal: {name: goal, in: query, description: "States with commas between them or as JSON, or the name of a label.", schema: {type: string}}
    avoid: {name: avoid, in: query, description: "As `goal`.", schema: {type: string}}
    objective: {name: objective, in: query, schema: {$ref: "#/components/schemas/Objective"}}
    algorithm: {name: algorithm, in: query, schema: {$ref: "#/components/schemas/Algorithm"}}
    tolerance: {name: tolerance, in: query, schema: {$ref: "#/components/schemas/Tolerance"}}
    max_iterations: {name: max_iterations, in: query, schema: {$ref: "#/components/schemas/MaxIterations"}}
    time_limit: {name: time_limit, in: query, schema: {$ref: "#/components/schemas/TimeLimit"}}
    start: {name: start, in: query, description: "A state, or probabilities as JSON.", schema: {type: string}}
    columns: {name: columns, in: query, description: "Names with commas between them, or JSON. An entry may also be written as `columns.reward=profit`.", schema: {type: string}}
    at: {name: at, in: query, description: "The states to answer for, with commas between them or as JSON.", schema: {type: string}}

  responses:
    Malformed: {description: "The body is broken as a file, such as JSON that does not parse; with the line and column.", content: *problem}
    Unauthorized: {description: The token is missing or wrong., content: *problem}
    Forbidden: {description: The `Origin` or `Host` is not allowed., content: *problem}
    NotFound: {description: "There is no such job, stored model or file.", content: *problem}
    NotAcceptable: {description: "`Accept` allows no type that can hold this answer. CSV cannot hold a stop that was not asked for.", content: *problem}
    Conflict: {description: "The job has no answer yet, or the key was used for another request.", content: *problem}
    TooLarge: {description: "Past a limit on the body, the model or the answer, which it names.", content: *problem}
    Unsupported: {description: A content type or encoding that is not read., content: *problem}
    Invalid: {description: "Well formed, but not a valid model or option.", content: *problem}
    Damaged: {description: "A stored model or answer that it needs is damaged, and is not served.", content: *problem}
    Busy:
      description: The queue, the memory budget or the store is full or away for now, `time_limit` passed in the queue, or the server is draining or cut the solve short.
      headers:
        Retry-After:
          description: Seconds.
          required: true
          schema: {type: integer}
      content: *problem

  schemas:
    # ---- Requests

    SolveRequest:
      description: One model form, and options. An unknown key is refused; an optional one set to `null` counts as left out. A Gym table or a list of row objects may also be the whole body, with the options in the query.
      allOf:
        - $ref: "#/components/schemas/Model"
        - $ref: "#/components/schemas/ModelKeys"
        - $ref: "#/components/schemas/Options"

    EvaluateRequest:
      description: It needs `policy` or `policy_formula`, or under a finite horizon `policy_by_stage`.
      allOf:
        - $ref: "#/components/schemas/SolveRequest"
        - type: object
          properties:
            policy: {$ref: "#/components/schemas/GivenPolicy"}
            policy_by_stage: &given-stages
              description: A policy for each stage of the `horizon`, stage 0 first.
              type: array
              items: {$ref: "#/components/schemas/GivenPolicy"}
            policy_formula: &given-formula
              description: For formulas, an expression of the state and `stage` that gives the action; with several action variables, a list.
              type: string
            regret: {type: boolean, default: true, description: Whether to solve for the optimum too.}

    SimulateRequest:
      description: With no policy, the optimal one is followed; with no `start`, episodes begin in a grid's `S` cells, or the first state. Episodes times steps may be at most 1e11.
      allOf:
        - $ref: "#/components/schemas/SolveRequest"
        - type: object
          properties:
            episodes: {type: integer, minimum: 1, maximum: 10000000, default: 10000}
            steps:
              description: |
                The most in an episode. Unless given: the horizon; or until the discount is down to
                1e-6, but at most 200,000; or 10,000 with no discount.
              type: integer
              minimum: 1
            trajectories: {type: integer, minimum: 0, maximum: 1000, default: 3, description: Episodes to write down.}
            level: {type: number, description: "A return, for `share_below` and `share_above`."}
            policy: {$ref: "#/components/schemas/GivenPolicy"}
            policy_by_stage: *given-stages
            policy_formula: *given-formula

    SweepRequest:
      allOf:
        - $ref: "#/components/schemas/SolveRequest"
        - type: object
          required: [gammas]
          properties:
            gammas: {type: array, minItems: 1, maxItems: 1001, items: {$ref: "#/components/schemas/Gamma"}}
            resolution: {type: number, minimum: 1.0e-12, maximum: 1, default: 1.0e-6, description: The width to which a switch is narrowed.}
            max_refinements:
              description: Further solves to spend on narrowing. Unless given, from 20 for a large model to 2,000 for a small one.
              type: integer
              minimum: 0
              maximum: 100000

    FrontierRequest:
      description: It needs a `start`, and two measures in all under `minimize` and `maximize`.
      allOf:
        - $ref: "#/components/schemas/SolveRequest"
        - type: object
          properties:
            minimize: &traded
              description: A measure or a list of them. Under `reach`, `chance` is that of arriving.
              anyOf:
                - type: string
                - {type: array, items: {type: string}, maxItems: 2}
            maximize: *traded
            max_corners: {type: integer, minimum: 2, maximum: 100000, default: 200}

    BatchRequest:
      description: A request for the `operation`, and its scenarios. What each scenario gives, the request may leave out.
      allOf:
        - $ref: "#/components/schemas/SolveRequest"
        - type: object
          required: [scenarios]
          properties:
            operation: {$ref: "#/components/schemas/Operation"}
            scenarios:
              type: array
              minItems: 1
              maxItems: 1000000
              items: {type: object, additionalProperties: true, description: "Options, `parameters` or `rewards`, which win over the request's."}

    JobRequest:
      allOf:
        - anyOf:
            - $ref: "#/components/schemas/SolveRequest"
            - $ref: "#/components/schemas/EvaluateRequest"
            - $ref: "#/components/schemas/SimulateRequest"
            - $ref: "#/components/schemas/SweepRequest"
            - $ref: "#/components/schemas/FrontierRequest"
            - $ref: "#/components/schemas/BatchRequest"
        - type: object
          properties:
            operation: {$ref: "#/components/schemas/Operation"}

    Operation: {enum: [solve, validate, evaluate, simulate, sweep, frontier, batch], default: solve}

    Model:
      description: |
        The probabilities of a state and action must sum to 1 within 1e-5, or within what their rounding
        to three or more decimals explains, and are rescaled to 1. Outcomes that share a next state add up. `R` may stand for `rewards`; `cost` or `costs` in
        their place implies `minimize`.
      anyOf:
        - $ref: "#/components/schemas/FormulasForm"
        - $ref: "#/components/schemas/CheckerForm"
        - $ref: "#/components/schemas/RowsForm"
        - $ref: "#/components/schemas/DenseForm"
        - $ref: "#/components/schemas/GymForm"
        - $ref: "#/components/schemas/PairsForm"
        - $ref: "#/components/schemas/ToolboxForm"
        - $ref: "#/components/schemas/GridForm"
        - $ref: "#/components/schemas/StoredForm"

    ModelKeys:
      description: What any form may have beside it.
      type: object
      properties:
        title: {type: string}
        description: {type: string}
        states: {$ref: "#/components/schemas/Labels"}
        actions: {$ref: "#/components/schemas/Labels"}
        columns:
          description: |
            The names of a table's columns in their order; or a map from mdpd's names to the caller's
            columns, row members or npz arrays, with which unknown ones are ignored. `null` means no such column.
          anyOf:
            - {type: array, minItems: 2, items: {type: string}}
            - {type: object, additionalProperties: {type: [string, "null"]}}
        n_states: {type: integer, minimum: 1, description: Checked against the model.}
        n_actions: {type: integer, minimum: 1, description: Checked against the model.}
        terminal:
          description: States that are worth 0, or a map of states to their worth. Their own actions are ignored.
          anyOf:
            - $ref: "#/components/schemas/Labels"
            - {type: object, additionalProperties: {type: number}}

    FormulasForm:
      title: Formulas
      description: A definition that the server expands. Its `option` and `start` lines are defaults for the request.
      type: object
      required: [formulas]
      properties:
        formulas:
          description: The text, or a list of its lines.
          anyOf:
            - {type: string}
            - {type: array, items: {type: string}}
        parameters:
          description: Values for `param` lines, each a number, truth value, name or nested list. In a query, `parameters.mean=5`.
          type: object
          additionalProperties: true
        only_reachable: {type: boolean, default: false, description: Build only the states that `start` can reach.}

    CheckerForm:
      title: PRISM, JANI or explicit files
      description: A model in the language or the files of another tool. `start` is its initial state unless given.
      type: object
      # It has one of these keys. More branches of anyOf are too many for some generators.
      not: {propertyNames: {not: {enum: [prism, jani, drn, tra, cassandra]}}}
      properties:
        prism: &text {anyOf: [{type: string}, {type: array, items: {type: string}}]}
        jani: {anyOf: [*text, {type: object, additionalProperties: true}]}
        drn: {type: string}
        tra: {type: string, description: "Transitions, as PRISM or Storm exports them."}
        lab: {type: string, description: The labels that go with `tra`.}
        srew: {type: string, description: Its rewards by state.}
        trew: {type: string, description: Its rewards by transition.}
        cassandra: {type: string}
        parameters:
          description: Values for constants, each a number or truth value.
          type: object
          additionalProperties: true
        properties:
          description: A file of properties in PRISM's notation.
          allOf: [*text]
        property:
          description: |
            A question such as `Pmax=? [F "done"]`, or the name of one in `properties` or in the JANI model.
            It sets the criterion, the objective, the horizon and the goal.
          type: [string, integer]

    RowsForm:
      title: Rows
      description: An outcome a row, as written by hand or exported from pandas or SQL.
      type: object
      required: [transitions]
      properties:
        transitions:
          description: The rows; or an object, which is read as a Gym table.
          type: [array, object]
          additionalProperties: {$ref: "#/components/schemas/GymState"}
          items:
            anyOf:
              - type: object
                description: |
                  Members may have other usual names, such as `s`, `stateTo` or `prob`. With neither `probability`
                  nor `count`, a row is one observation. With no action, it marks a terminal state.
                properties:
                  state: {$ref: "#/components/schemas/Label"}
                  action: {$ref: "#/components/schemas/Action"}
                  next: {$ref: "#/components/schemas/Label"}
                  probability: {$ref: "#/components/schemas/Probability"}
                  count: {type: number, minimum: 0}
                  rate: {type: number, description: "In place of `probability`: continuous time, with the reward paid at the jump."}
                  duration: {type: [number, "null"], minimum: 0, description: The time that the step takes. Its reward is paid at its beginning.}
                  reward_rate: {type: [number, "null"], description: Paid by unit of time while in the state and action.}
                  cost_rate: {type: [number, "null"]}
                  stage: {type: [integer, "null"], minimum: 0, description: "Under a horizon, the only stage at which the row holds. With none, it holds wherever its state and action have no rows of their own."}
                  lower: {$ref: "#/components/schemas/Probability"}
                  upper: {$ref: "#/components/schemas/Probability"}
                  reward: {$ref: "#/components/schemas/Value"}
                  cost: {$ref: "#/components/schemas/Value"}
                  done: {$ref: "#/components/schemas/Done"}
              - type: array
                description: "`[state, action, next, probability, reward, done]`; the last two may be left out."
                minItems: 4
                maxItems: 6
                items: {type: [number, string, boolean, array, "null"]}
        rewards: &apart
          description: |
            For rows with none of their own: by state, then perhaps by action and next state; or rows of state,
            perhaps action and next state, and reward. What is left out pays 0.
          anyOf:
            - {type: object, additionalProperties: {type: [number, string, object]}}
            - {type: array, items: {type: [number, string, array, object]}}
        costs: *apart

    DenseForm:
      title: Dense
      description: Full arrays, as in textbooks and QuantEcon's product form.
      # Each branch has its own properties, or type generators take it for `unknown`.
      allOf:
        - anyOf:
            - type: object
              required: [transition_probabilities]
              properties:
                transition_probabilities: &dense
                  description: "`[state][action][next]`, with `null` for an action that is not available; or a Markov chain's `[state][next]`."
                  type: array
                  items:
                    type: [array, "null"]
                    items: {type: [array, number, "null"], items: {$ref: "#/components/schemas/Probability"}}
            - {type: object, required: [Q], properties: {Q: *dense }}
            - type: object
              description: Intervals, in place of the probabilities.
              required: [lower, upper]
              properties:
                lower: *dense
                upper: *dense
                layout: &layout
                  description: The order of the axes. It is needed unless only one order fits the shape.
                  enum: [action-state-next, state-action-next, state-next-action]
            - type: object
              required: [rates]
              properties:
                rates:
                  description: Of jumps in continuous time, in place of the probabilities. A generator's diagonal may be negative.
                  type: array
                  items: {type: [array, "null"], items: {type: [array, number, "null"], items: {type: number}}}
                layout: *layout
            - type: object
              required: [transition_probabilities_by_stage]
              properties: {transition_probabilities_by_stage: {type: array, items: *dense }}
            - type: object
              required: [P_by_stage]
              properties: {P_by_stage: {type: array, items: *dense }, layout: *layout }
        - $ref: "#/components/schemas/ArraysInTime"
        - type: object
          properties:
            rewards: {$ref: "#/components/schemas/RewardTable"}
            costs: {$ref: "#/components/schemas/RewardTable"}
            amounts: {$ref: "#/components/schemas/Amounts"}
            possible_actions: &possible
              description: The actions of each state.
              anyOf:
                - {type: array, items: {$ref: "#/components/schemas/Labels"}}
                - {type: object, additionalProperties: {$ref: "#/components/schemas/Labels"}}

    GymForm:
      title: Gym table
      description: "`json.dumps(env.unwrapped.P, default=lambda number: number.item())`."
      type: object
      required: [P]
      properties:
        P:
          description: "`P[state][action]` lists outcomes; each level is an object or an array."
          anyOf:
            - {type: object, additionalProperties: {$ref: "#/components/schemas/GymState"}}
            - {type: array, items: {$ref: "#/components/schemas/GymState"}}
        rewards: *apart
        costs: *apart
    GymState:
      anyOf:
        - {type: object, additionalProperties: {$ref: "#/components/schemas/GymOutcomes"}}
        - {type: [array, "null"], items: {$ref: "#/components/schemas/GymOutcomes"}}
    GymOutcomes:
      description: A list of outcomes, or probabilities by next state.
      type: [array, object, "null"]
      additionalProperties: {$ref: "#/components/schemas/Probability"}
      items:
        description: "`[probability, next, reward, done]`; `done` may be left out."
        type: array
        minItems: 3
        maxItems: 4
        items: {type: [number, string, boolean, array, "null"]}

    Amounts:
      description: Measures, by name, each in any shape that the form's rewards could have. In npz, `amounts.NAME`.
      type: object
      additionalProperties: {$ref: "#/components/schemas/RewardTable"}

    ArraysInTime:
      description: What any form of arrays may add. Each has a shape that its rewards could have, for each stage if its name says so.
      type: object
      properties:
        durations: {$ref: "#/components/schemas/RewardTable"}
        reward_rates: {$ref: "#/components/schemas/RewardTable"}
        cost_rates: {$ref: "#/components/schemas/RewardTable"}
        rewards_by_stage: &paid-by-stage {type: array, items: {$ref: "#/components/schemas/RewardTable"}}
        costs_by_stage: *paid-by-stage

    PairsForm:
      title: Pairs
      description: |
        The form for large models, as in QuantEcon and SciPy: an entry a state-action pair, in any
        order, and the CSR matrix of pairs by next states. Beside `indices`, rewards may also be by entry.
      allOf:
        - type: object
          required: [s_indices, a_indices]
          properties:
            s_indices: &indices {type: array, items: {type: integer, minimum: 0}}
            a_indices: *indices
            stage_indices: {type: array, items: {type: [integer, "null"], minimum: 0}, description: "The stage of each pair, or `null` for any."}
            rewards: {$ref: "#/components/schemas/RewardTable"}
            costs: {$ref: "#/components/schemas/RewardTable"}
            amounts: {$ref: "#/components/schemas/Amounts"}
        - $ref: "#/components/schemas/ArraysInTime"
        - anyOf:
            - type: object
              description: Rates in continuous time, in place of `data` or of `Q`.
              required: [rates]
              properties:
                indptr: *indices
                indices: *indices
                rates: {type: array, items: {type: [number, array, "null"], items: {type: number}}}
            - type: object
              required: [indptr, indices, data]
              properties:
                indptr: *indices
                indices: *indices
                data: &entries {type: array, items: {$ref: "#/components/schemas/Probability"}}
            - type: object
              description: Intervals, in place of `data`.
              required: [indptr, indices, lower, upper]
              properties: {indptr: *indices, indices: *indices, lower: *entries, upper: *entries }
            - type: object
              required: [Q]
              properties:
                Q:
                  description: The same matrix in full, in place of `indptr`, `indices` and `data`.
                  type: array
                  items: {type: [array, "null"], items: {$ref: "#/components/schemas/Probability"}}

    ToolboxForm:
      title: Toolbox
      description: The arrays of pymdptoolbox, and of the MATLAB and R toolboxes; or the square matrix of a Markov chain.
      type: object
      required: [P]
      properties:
        P:
          type: array
          items:
            type: array
            items: {type: [array, number, "null"], items: {$ref: "#/components/schemas/Probability"}}
        rewards: {$ref: "#/components/schemas/RewardTable"}
        costs: {$ref: "#/components/schemas/RewardTable"}
        amounts: {$ref: "#/components/schemas/Amounts"}
        durations: {$ref: "#/components/schemas/RewardTable"}
        reward_rates: {$ref: "#/components/schemas/RewardTable"}
        cost_rates: {$ref: "#/components/schemas/RewardTable"}
        rewards_by_stage: *paid-by-stage
        costs_by_stage: *paid-by-stage
        possible_actions: *possible
        layout: *layout

    GridForm:
      title: Grid
      description: A map with Gymnasium's FrozenLake numbering (left, down, right, up) and slip.
      type: object
      required: [grid]
      properties:
        grid:
          type: object
          required: [map]
          properties:
            map:
              description: Rows of `S` start, `F` frozen, `H` hole, `G` goal and `#` wall.
              type: array
              items: {type: string}
            success_rate: {type: number, minimum: 0, maximum: 1, description: "The chance of moving as intended: 1/3 unless given."}
            rewards:
              type: object
              properties:
                goal: {type: number, default: 1}
                hole: {type: number, default: 0}
                step: {type: number, default: 0}

    StoredForm:
      title: Stored model
      type: object
      required: [model]
      properties:
        model: {$ref: "#/components/schemas/Id"}
        rewards: {description: "In place of the model's own, in any shape that its form takes.", type: [array, object], additionalProperties: true}

    CsvRows:
      type: string
      description: |
        Rows under a header of `state`, `action`, `next`, `probability`, `reward` and optionally
        `done`, in any order and by any usual name; separated by commas, tabs, or semicolons with decimal
        commas.
      examples: ["state,action,next,probability,reward\na,go,b,1,5\nb,stay,b,1,1\n"]

    Npz:
      type: string
      format: binary
      description: "`numpy.savez` or `savez_compressed` of the keys of the pairs, dense, toolbox or chain form, or of the columns of rows, and any options."

    Files:
      description: |
        Up to 64 files and fields. A part that is named for a key holds its value. Any other is known by
        its content: a request as JSON or npz, or a CSV file of transitions or of rewards.
      type: object
      properties:
        transitions: {type: string, format: binary}
        rewards: {type: string, format: binary}
        gamma: {$ref: "#/components/schemas/Gamma"}

    Options:
      type: object
      properties:
        gamma: {$ref: "#/components/schemas/Gamma"}
        discount_rate: {$ref: "#/components/schemas/DiscountRate"}
        horizon: {$ref: "#/components/schemas/Horizon"}
        final_values:
          description: |
            The values after the last stage of a `horizon`; zeros unless given. `"-Infinity"`, or `"Infinity"`
            when minimising, marks a state that must not be the last.
          anyOf:
            - {type: array, items: {$ref: "#/components/schemas/Value"}}
            - {type: object, additionalProperties: {$ref: "#/components/schemas/Value"}}
        criterion: {$ref: "#/components/schemas/Criterion"}
        goal:
          description: |
            Where runs are to arrive. Under the criterion `reach` the values are the chances of that. With
            gamma 1 they are the totals until then, and infinite for a policy that may never arrive.
          $ref: "#/components/schemas/StateSet"
        avoid:
          description: Where a run ends without arriving, unless the state is also in `goal`.
          $ref: "#/components/schemas/StateSet"
        objective: {$ref: "#/components/schemas/Objective"}
        algorithm: {$ref: "#/components/schemas/Algorithm"}
        tolerance: {$ref: "#/components/schemas/Tolerance"}
        max_iterations: {$ref: "#/components/schemas/MaxIterations"}
        time_limit: {$ref: "#/components/schemas/TimeLimit"}
        initial_values:
          description: "A warm start: values, or the id of a finished job."
          anyOf:
            - $ref: "#/components/schemas/ValuesByState"
            - $ref: "#/components/schemas/Id"
        include:
          description: Optional parts of the answer; a list, or one alone.
          type: [array, string]
          items: {enum: [q_values, optimal_actions, values_by_stage, q_values_by_stage, nature_rows, measures, occupancy, stationary, distribution_by_stage]}
        temperature:
          description: Above 0, logit choice. The backup is T log(sum of exp(Q / T)), and the answer has `policy_probabilities`.
          type: number
          minimum: 0
        l1_radius:
          description: Nature picks each row from those within this L1 distance, on the same next states.
          type: number
          minimum: 0
          maximum: 2
        confidence:
          description: For counts, a radius for each row, such that all hold together with this probability.
          type: number
          minimum: 0
          exclusiveMaximum: 1
        nature: &nature
          description: Which case of uncertain probabilities is solved; `worst` unless given.
          enum: [worst, best]
        weights:
          description: By measure. The reward is the weighted sum, maximised unless `objective` says otherwise.
          type: object
          additionalProperties: {type: number}
        constraints:
          description: Limits on measures from `start`, at most 64. As an object, the keys are as in `cost.at_most`.
          anyOf:
            - type: array
              items:
                type: object
                required: [measure]
                additionalProperties: false
                properties:
                  measure: {type: string}
                  at_most: {type: number}
                  at_least: {type: number}
            - {type: object, additionalProperties: true}
        measures:
          description: The measures to report; all unless given.
          type: [array, string]
          items: {type: string}
        track:
          description: States whose values the history records; the first unless given.
          $ref: "#/components/schemas/GivenStates"
        start:
          description: A state, or a distribution over states. The answer gains `start_value`.
          anyOf:
            - $ref: "#/components/schemas/GivenLabel"
            - $ref: "#/components/schemas/Distribution"
        at:
          description: Members that have an entry for each state hold these alone, in this order. An object that leaves some variables out stands for all of their values. In it, `{"every":10,"from":5}` is every tenth value of a variable, from 5.
          anyOf:
            - $ref: "#/components/schemas/GivenStates"
            - type: object
              additionalProperties:
                anyOf:
                  - $ref: "#/components/schemas/Label"
                  - {type: object, properties: {every: {type: integer, minimum: 1}, from: {$ref: "#/components/schemas/Label"}}}
        seed: {type: integer, minimum: 0, description: For `q_learning` and simulation.}

    DiscountRate: {type: number, minimum: 0, description: "In place of `gamma`, which is then exp(-rate)."}
    Gamma:
      description: |
        The discount, also called `discount` or `beta`; 1 is total reward. It is required, except
        that it is 1 with a `horizon`, and is left out for `average` and `reach`.
      type: number
      minimum: 0
      maximum: 1
    Horizon: {description: A finite number of stages., type: integer, minimum: 1}
    Criterion:
      description: It follows from `gamma` and `horizon`, except for `average` and `reach`.
      enum: [discounted, total, finite_horizon, average, reach]
    Objective: {enum: [maximize, minimize]}
    Algorithm:
      description: |
        `auto`, the default, does whatever is fastest. `value_iteration` and `q_iteration` are the
        textbook recurrences: stopped after k iterations, they return the k-th iterate.
      enum: [auto, value_iteration, q_iteration, gauss_seidel, policy_iteration, modified_policy_iteration, q_learning]
    Tolerance:
      description: |
        The `error_bound` to reach; 0 runs until rounding stops progress. Unless given, it is the
        smaller of 1e-6 and 1e-9 times the largest value, and each state also settles relative to
        its own size.
      type: number
      minimum: 0
    MaxIterations: {description: Stop early with the best answer so far., type: integer, minimum: 1}
    TimeLimit: {description: "Seconds, after which it stops with the best answer so far. Reading counts, and so does the wait for a worker, except in a job. A request that is still waiting gets 503.", type: number, minimum: 0}

    GivenPolicy:
      description: |
        An action, or a distribution over actions, for each state that has a choice. One action alone
        is taken everywhere, and `uniform` draws evenly among those available. The id of a finished job
        stands for its policy.
      anyOf:
        - $ref: "#/components/schemas/GivenLabel"
        - {type: array, items: {$ref: "#/components/schemas/Choice"}}
        - {type: object, additionalProperties: {$ref: "#/components/schemas/Choice"}}
    Choice:
      anyOf:
        - $ref: "#/components/schemas/GivenLabel"
        - type: "null"
        - $ref: "#/components/schemas/Distribution"
    GivenLabel:
      description: A label. In a model with variables, also an object of their values by name.
      anyOf:
        - $ref: "#/components/schemas/Label"
        - {type: object, additionalProperties: {$ref: "#/components/schemas/Label"}}
    GivenStates:
      description: A list of states, or one alone.
      anyOf:
        - {type: array, items: {$ref: "#/components/schemas/GivenLabel"}}
        - $ref: "#/components/schemas/GivenLabel"
    StateSet:
      description: States, the name of one of the model's labels, or true or false for each state.
      anyOf:
        - $ref: "#/components/schemas/GivenStates"
        - {type: array, items: {type: boolean}}
    Distribution:
      description: Probabilities in order, or by label.
      anyOf:
        - {type: array, items: {$ref: "#/components/schemas/Probability"}}
        - {type: object, additionalProperties: {$ref: "#/components/schemas/Probability"}}

    RewardTable:
      description: |
        `[state]`, `[state][action]`, or shaped as the probabilities; for pairs, one a pair.
        A reward of `"-Infinity"` (a cost of
        `"Infinity"`) makes an action unavailable.
      type: array
      items: {type: [number, string, array, "null"]}
    ValuesByState:
      anyOf:
        - {type: array, items: {type: number}}
        - {type: object, additionalProperties: {type: number}}
    Probability: {type: number, minimum: 0}
    Done: {description: "Ends the episode: its reward counts, the next state's value does not.", enum: [true, false, 0, 1, null]}

    # ---- Shared

    Id: {type: string, pattern: "^[0-9a-f]{32}$"}
    Label:
      description: A state or an action. One that is a tuple, or has several variables, is a list.
      type: [number, string, boolean, array]
      items: {}
    Labels: {type: array, items: {$ref: "#/components/schemas/Label"}}
    Variables:
      description: In a model with variables. States and actions are in the order of nested loops over these, the first slowest.
      type: array
      items:
        type: object
        required: [name, values]
        properties:
          name: {type: string}
          values: {type: array, items: {type: [number, string, boolean]}}
    Action:
      description: "`null` where a state has no action."
      anyOf:
        - $ref: "#/components/schemas/Label"
        - type: "null"
    Policy: {type: array, items: {$ref: "#/components/schemas/Action"}}
    Value:
      anyOf:
        - type: number
        - enum: [Infinity, -Infinity]
    Values: {type: array, items: {$ref: "#/components/schemas/Value"}}
    Bound: {type: [number, "null"], minimum: 0}

    # ---- Answers

    Status:
      description: "`precision_limit` means that the tolerance is below what rounding lets anyone prove."
      enum: [optimal, iteration_limit, time_limit, precision_limit, cancelled]

    Answer:
      allOf:
        - $ref: "#/components/schemas/Solution"
        - {type: object, required: [timing], properties: {timing: {$ref: "#/components/schemas/Timing"}}}

    Solution:
      description: Arrays are in state order.
      type: object
      required: [status, converged, criterion, objective, algorithm, values, policy, error_bound, iterations, history]
      properties:
        status: {$ref: "#/components/schemas/Status"}
        stop_requested: &requested
          description: Where `status` is not `optimal`, whether the caller's `max_iterations`, `time_limit` or cancelling stopped it.
          type: boolean
        holds: {type: [boolean, "null"], description: "For a property with a threshold. It is `null` where `error_bound` leaves it open."}
        initial_states: {type: integer, description: "Where a model has several and no `start` is given. They are its first states."}
        initial_min: {$ref: "#/components/schemas/Value"}
        initial_max: {$ref: "#/components/schemas/Value"}
        start_value: &start-value
          description: With a `start`, its expected value, or under `average` its gain. It is `null` where there is none.
          anyOf:
            - $ref: "#/components/schemas/Value"
            - type: "null"
        converged: {type: boolean, description: Whether `status` is `optimal`.}
        criterion: {$ref: "#/components/schemas/Criterion"}
        objective: {$ref: "#/components/schemas/Objective"}
        gamma: {$ref: "#/components/schemas/Gamma"}
        horizon: {type: integer}
        algorithm: {$ref: "#/components/schemas/Algorithm"}
        states: &states
          description: The labels, unless they are 0, 1, 2, ... or every combination of the variables. With `at`, `states` lists those.
          $ref: "#/components/schemas/Labels"
        actions: *states
        state_variables: &variables {$ref: "#/components/schemas/Variables"}
        action_variables: *variables
        values:
          description: Stage 0's under a finite horizon; relative, and with no bound, under `average`.
          $ref: "#/components/schemas/Values"
        policy: {$ref: "#/components/schemas/Policy"}
        gain:
          description: Under `average`, the reward a step, which the bound is about.
          $ref: "#/components/schemas/Values"
        policy_by_stage:
          description: Under a finite horizon, `[stage][state]`.
          type: array
          items: {$ref: "#/components/schemas/Policy"}
        temperature: {type: number}
        nature: *nature
        nature_rows: &nature-rows
          description: The rows that nature chose, as `transitions`; under a horizon, at stage 0.
          type: array
          items:
            type: object
            required: [state, action, next, probability]
            properties:
              state: {$ref: "#/components/schemas/Label"}
              action: {$ref: "#/components/schemas/Action"}
              next: {$ref: "#/components/schemas/Label"}
              probability: {type: number}
              reward: {type: number}
              cost: {type: number}
              done: {type: boolean}
        values_by_stage:
          description: "`[stage][state]`, ending with the final values."
          type: array
          items: {$ref: "#/components/schemas/Values"}
        q_values: &q-values
          description: "`[state][action]`, with `null` for an action that is not available."
          type: array
          items:
            type: array
            items:
              anyOf:
                - $ref: "#/components/schemas/Value"
                - type: "null"
        q_values_by_stage: {type: array, items: *q-values}
        optimal_actions:
          description: For each state, every action that the bound cannot tell from the best.
          type: array
          items: {$ref: "#/components/schemas/Labels"}
        policy_probabilities: &chances
          description: "Of a policy that draws its actions: `[state][action]`."
          type: array
          items: {type: array, items: {type: number, minimum: 0}}
        policy_probabilities_by_stage: {type: array, items: *chances}
        shadow_prices:
          description: For each of the `constraints`, what a unit of slack in it would gain.
          type: array
          items: {type: number, minimum: 0}
        start_measures: &start-measures
          description: With a `start`, each measure's value under the policy, by the same criterion.
          type: object
          additionalProperties: *start-value
        measures: &measures
          description: The same for each state.
          type: object
          additionalProperties: {$ref: "#/components/schemas/Values"}
        measure_bounds: &measure-bounds {type: object, additionalProperties: {$ref: "#/components/schemas/Bound"}}
        occupancy: &occupancy
          description: Expected discounted visits from `start`; with rates, time.
          $ref: "#/components/schemas/Values"
        stationary: &stationary
          description: The long-run share of time.
          $ref: "#/components/schemas/Values"
        distribution_by_stage: &distribution
          description: "`[stage][state]`, ending with the distribution after the last stage."
          type: array
          items: {$ref: "#/components/schemas/Values"}
        occupancy_bound: &flow-bound
          description: It bounds the sum of the errors' sizes over the states.
          $ref: "#/components/schemas/Bound"
        stationary_bound: *flow-bound
        distribution_bound: *flow-bound
        error_bound:
          description: It is `null` only where a stopped run has no finite bound yet.
          $ref: "#/components/schemas/Bound"
        tolerance: {$ref: "#/components/schemas/Bound"}
        methods: &methods
          description: What the solver used on the way. It may change between releases.
          type: array
          items:
            enum: [components, end_components, best_exits, best_first, gauss_seidel, prioritized_sweeping,
                   richardson, substitution, incomplete_lu, sparse_lu, backward_induction,
                   variable_elimination]
        iterations: {type: integer, minimum: 0}
        history:
          description: An entry an iteration, thinned evenly to 2,000 in a long run.
          type: array
          items: {$ref: "#/components/schemas/Step"}
        ignored_columns: &ignored {type: array, items: {type: string}}
        suspect_states: &suspects
          description: States that nothing leads to, and whose names may be misspelt.
          type: array
          items:
            type: object
            required: [state, resembles]
            properties:
              state: {$ref: "#/components/schemas/Label"}
              resembles: {$ref: "#/components/schemas/Label"}
        timing: {$ref: "#/components/schemas/Timing"}

    Step:
      type: object
      required: [iteration, residual, total_change, error_bound, policy_changes, tracked]
      properties:
        iteration: {type: integer, minimum: 0}
        residual: {description: The largest change of a value., $ref: "#/components/schemas/Bound"}
        total_change: {description: The sum of the changes., $ref: "#/components/schemas/Bound"}
        error_bound: {$ref: "#/components/schemas/Bound"}
        policy_changes: {type: integer, minimum: 0}
        tracked:
          description: In a running job, `null` for a state that is solved apart from the iterations.
          type: array
          items: {anyOf: [{$ref: "#/components/schemas/Value"}, {type: "null"}]}

    Timing:
      description: Seconds. `solve` covers everything after the model is read and checked.
      type: object
      required: [queue, read, solve]
      properties:
        queue: {type: number}
        read: {type: number}
        solve: {type: number}

    CsvAnswer:
      type: string
      description: |
        A row for each gamma of a sweep, stage and state: `state`, `value` and `action`, or a column
        for each variable; `gain`, `regret`, `start_value` and each `include` where they apply; and
        `status` and `error_bound` after a stop that the caller asked for.

    NpzAnswer:
      type: string
      format: binary
      description: "Each member as an array for `numpy.load`. A nested one is named as in `history.residual`."

    ModelSummary:
      type: object
      required: [form, n_states, n_actions, n_transitions]
      properties:
        form: {enum: [formulas, prism, jani, drn, umb, tra, cassandra, rows, dense, gym, pairs, toolbox, chain, grid]}
        n_states: {type: integer}
        n_actions: {type: integer}
        n_pairs: {type: integer, description: The available actions of all states together.}
        n_transitions: {type: integer, description: "The outcomes that can happen; for formulas, those with one next state count once, and only at stage 0."}
        properties: {type: array, items: {type: string}, description: The names of the properties that came with the model.}
        measure_names: {type: array, items: {type: string}, description: "The measures that `weights` and `constraints` can name."}
        own_weights:
          description: Where the request has no `weights`, those that give the model's own reward or cost.
          type: object
          additionalProperties: {type: integer}
        horizon: {type: integer, description: "Where the request has one, also from an expression or a property."}
        timed: {const: true, description: "There where the model has rates or durations; for formulas, only if `pairs` is."}
        reward_noise: {type: number, description: "The largest expected reward that is within rounding of 0, as 0.1 x 9 - 0.9 x 1 is."}
        estimated: {const: true, description: "There where formulas are too large to count, and the last two are from a sample of the states."}
        timing: {$ref: "#/components/schemas/Timing"}
        pairs:
          description: With `list_up_to`, the model as it was read, in one shape for every form.
          type: array
          items:
            type: object
            required: [state, action, reward, next, probabilities]
            properties:
              state: {$ref: "#/components/schemas/Label"}
              action: {$ref: "#/components/schemas/Label"}
              reward: {type: number, description: The expected reward or cost.}
              next:
                description: The next states, with `null` for the end of the episode.
                type: array
                items: {anyOf: [{$ref: "#/components/schemas/Label"}, {type: "null"}]}
              probabilities: {type: array, items: {$ref: "#/components/schemas/Probability"}}
        states: *states
        actions: *states
        state_variables: *variables
        action_variables: *variables
        ignored_columns: *ignored
        suspect_states: *suspects

    Evaluation:
      description: What the policy earns. `status` is `optimal` when the tolerance was reached, however poor the policy.
      type: object
      required: [status, converged, criterion, objective, algorithm, values, error_bound, iterations, history, timing]
      properties:
        status: {$ref: "#/components/schemas/Status"}
        stop_requested: *requested
        start_value: *start-value
        converged: {type: boolean}
        criterion: {$ref: "#/components/schemas/Criterion"}
        objective: {$ref: "#/components/schemas/Objective"}
        gamma: {$ref: "#/components/schemas/Gamma"}
        horizon: {type: integer}
        algorithm: {$ref: "#/components/schemas/Algorithm"}
        states: *states
        actions: *states
        state_variables: *variables
        action_variables: *variables
        values: {$ref: "#/components/schemas/Values"}
        gain: {$ref: "#/components/schemas/Values"}
        policy:
          description: The given actions, unless some are drawn at random.
          $ref: "#/components/schemas/Policy"
        temperature: {type: number}
        nature: *nature
        nature_rows: *nature-rows
        values_by_stage: {type: array, items: {$ref: "#/components/schemas/Values"}}
        q_values:
          description: "`[state][action]`: what that action earns if the policy is followed after it."
          type: array
          items: {type: array, items: {anyOf: [{$ref: "#/components/schemas/Value"}, {type: "null"}]}}
        error_bound: {$ref: "#/components/schemas/Bound"}
        tolerance: {$ref: "#/components/schemas/Bound"}
        methods: *methods
        iterations: {type: integer, minimum: 0}
        history: {type: array, items: {$ref: "#/components/schemas/Step"}}
        regret:
          description: How much worse than the optimum the policy does in each state; in gain under `average`.
          $ref: "#/components/schemas/Values"
        regret_bound: {$ref: "#/components/schemas/Bound"}
        optimal_values: {$ref: "#/components/schemas/Values"}
        optimal_gain: {$ref: "#/components/schemas/Values"}
        optimal_policy: {$ref: "#/components/schemas/Policy"}
        start_measures: *start-measures
        measures: *measures
        measure_bounds: *measure-bounds
        occupancy: *occupancy
        stationary: *stationary
        distribution_by_stage: *distribution
        occupancy_bound: *flow-bound
        stationary_bound: *flow-bound
        distribution_bound: *flow-bound
        optimal_actions: {type: array, items: {$ref: "#/components/schemas/Labels"}}
        ignored_columns: *ignored
        suspect_states: *suspects
        timing: {$ref: "#/components/schemas/Timing"}

    Simulation:
      description: A figure is `null` where too few episodes were finished for it.
      type: object
      required: [status, criterion, episodes, steps, cut_short, mean, standard_error, standard_deviation, min, max, quantiles, histogram, mean_length, trajectories, timing]
      properties:
        status: {$ref: "#/components/schemas/Status"}
        stop_requested: *requested
        start_value: *start-value
        criterion: {$ref: "#/components/schemas/Criterion"}
        episodes: {type: integer, minimum: 0, description: Fewer than were asked for if the run was stopped.}
        steps: {type: integer, minimum: 1}
        cut_short: {type: integer, minimum: 0, description: The episodes that `steps` ended.}
        mean: &return {anyOf: [{$ref: "#/components/schemas/Value"}, {type: "null"}]}
        standard_error: &figure {type: [number, "null"]}
        standard_deviation: *figure
        optimal_value:
          description: The solver's figure for `mean`, where no policy was given.
          $ref: "#/components/schemas/Value"
        min: *return
        max: *return
        quantiles:
          description: "By share: 0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95 and 0.99."
          type: object
          additionalProperties: *return
        share_below: {type: [number, "null"], description: "With a `level`: the share of episodes whose return is less."}
        share_above: {type: [number, "null"], description: The same for those whose return is more.}
        histogram:
          description: Of the finite returns.
          type: object
          required: [edges, counts]
          properties:
            edges: {type: array, items: {type: number}}
            counts: {type: array, items: {type: integer}}
        mean_length: *figure
        mean_time: {type: [number, "null"], description: "With rates or durations, the mean time of an episode."}
        trajectories: {type: array, items: {$ref: "#/components/schemas/Trajectory"}}
        states: *states
        actions: *states
        state_variables: *variables
        action_variables: *variables
        ignored_columns: *ignored
        suspect_states: *suspects
        timing: {$ref: "#/components/schemas/Timing"}

    Trajectory:
      description: An episode, with its first 1,000 moves. `states` has one more entry than `actions`.
      type: object
      required: [return, length, cut_short, states, actions, rewards]
      properties:
        return: {$ref: "#/components/schemas/Value"}
        length: {type: integer, minimum: 0}
        cut_short: {type: boolean}
        states: {$ref: "#/components/schemas/Labels"}
        actions: {$ref: "#/components/schemas/Labels"}
        rewards: {type: array, items: {type: number}}
        times: {type: array, items: {type: number}, description: "With rates or durations, when each of `states` was entered."}

    Sweep:
      type: object
      required: [status, switches, refinements, results, timing]
      properties:
        status: {$ref: "#/components/schemas/Status"}
        stop_requested: *requested
        switches: {type: array, items: {$ref: "#/components/schemas/Switch"}}
        refinements: {type: integer, minimum: 0, description: The solves spent on narrowing.}
        results:
          description: In the order of `gammas`. A stopped sweep leaves out those that it did not get to.
          type: array
          items: {$ref: "#/components/schemas/Solution"}
        states: *states
        actions: *states
        state_variables: *variables
        action_variables: *variables
        ignored_columns: *ignored
        suspect_states: *suspects
        timing: {$ref: "#/components/schemas/Timing"}

    Frontier:
      type: object
      required: [status, converged, criterion, trade_off, complete, error_bound, iterations, n_states, results, timing]
      properties:
        status: {$ref: "#/components/schemas/Status"}
        stop_requested: *requested
        converged: {type: boolean}
        criterion: {$ref: "#/components/schemas/Criterion"}
        trade_off: {type: array, items: {type: string}, minItems: 2, maxItems: 2, description: "The two measures, those to minimise first."}
        complete: {type: boolean, description: Whether no corner was left out.}
        error_bound:
          description: No policy beats the line through the corners by more than this in both measures.
          $ref: "#/components/schemas/Bound"
        iterations: {type: integer, minimum: 0, description: The solves that it took.}
        n_states: {type: integer, minimum: 1}
        results:
          description: The corners, from the best in the first measure to the best in the second.
          type: array
          items:
            type: object
            required: [price, start_measures, policy]
            properties:
              price: {type: number, minimum: 0, description: "Of the second measure in units of the first, from which this corner is best."}
              start_measures: {type: object, additionalProperties: {type: number}}
              policy: {$ref: "#/components/schemas/Policy"}
              policy_by_stage: {type: array, items: {$ref: "#/components/schemas/Policy"}}
        states: *states
        actions: *states
        state_variables: *variables
        action_variables: *variables
        ignored_columns: *ignored
        suspect_states: *suspects
        timing: {$ref: "#/components/schemas/Timing"}

    Batch:
      type: object
      required: [n_scenarios, n_failed, operation, status, results, timing]
      properties:
        n_scenarios: {type: integer, minimum: 1}
        n_failed: {type: integer, minimum: 0, description: The results that are problem documents.}
        operation: {$ref: "#/components/schemas/Operation"}
        status: {$ref: "#/components/schemas/Status"}
        stop_requested: *requested
        results:
          description: In the order of `scenarios`. The `status` of a problem document is a number.
          type: array
          items:
            allOf:
              - type: object
                required: [scenario]
                properties:
                  scenario: {type: object, additionalProperties: true, description: "Its options that are no lists, and its `parameters`."}
              - anyOf:
                  - $ref: "#/components/schemas/Answer"
                  - $ref: "#/components/schemas/ModelSummary"
                  - $ref: "#/components/schemas/Evaluation"
                  - $ref: "#/components/schemas/Simulation"
                  - $ref: "#/components/schemas/Sweep"
                  - $ref: "#/components/schemas/Frontier"
                  - $ref: "#/components/schemas/Problem"
        timing: {$ref: "#/components/schemas/Timing"}

    Switch:
      description: A bracket of gamma in which the policy changes.
      type: object
      required: [low, high, narrowed, n_changes, changes]
      properties:
        low: {type: number}
        high: {type: number}
        narrowed: {type: boolean, description: "Whether it is down to `resolution`, or as near as the bound allows. If not, it may hold many switches."}
        n_changes: {type: integer, minimum: 1}
        changes:
          description: The first 100.
          type: array
          items:
            type: object
            required: [state, from, to]
            properties:
              state: {$ref: "#/components/schemas/Label"}
              from: {$ref: "#/components/schemas/Label"}
              to: {$ref: "#/components/schemas/Label"}

    # ---- Jobs and stored models

    JobState: {enum: [queued, running, done, failed, cancelled]}

    Job:
      type: object
      required: [id, title, operation, state, status, attempts, created_at, started_at, finished_at, result_url, events_url, progress, error]
      properties:
        id: {$ref: "#/components/schemas/Id"}
        title: {$ref: "#/components/schemas/ListedTitle"}
        damaged: {$ref: "#/components/schemas/Damaged"}
        operation:
          anyOf:
            - $ref: "#/components/schemas/Operation"
            - {const: unknown, description: That of a damaged job.}
        state: {$ref: "#/components/schemas/JobState"}
        status:
          description: That of its answer, once it has one.
          anyOf:
            - $ref: "#/components/schemas/Status"
            - type: "null"
        attempts: {type: integer, minimum: 0, maximum: 3}
        created_at: {type: string, format: date-time}
        started_at: {type: [string, "null"], format: date-time}
        finished_at: {type: [string, "null"], format: date-time}
        result_url: {type: string}
        events_url: {type: string, description: "It carries a key to this one stream, since `EventSource` sends no token."}
        progress:
          anyOf:
            - $ref: "#/components/schemas/Progress"
            - $ref: "#/components/schemas/BatchProgress"
            - type: "null"
        error:
          description: Why it failed.
          anyOf:
            - $ref: "#/components/schemas/Problem"
            - type: "null"

    Progress:
      description: The latest history entry, and the bound that the run aims for.
      allOf:
        - $ref: "#/components/schemas/Step"
        - type: object
          required: [tolerance]
          properties:
            tolerance: {$ref: "#/components/schemas/Bound"}
            expanded: {type: number, minimum: 0, maximum: 1, description: "Before the first iteration, the share of the states that formulas have expanded."}

    BatchProgress:
      type: object
      required: [scenarios_done, scenarios]
      properties:
        scenarios_done: {type: integer, minimum: 0, description: "Those whose results are in the store, and survive a crash."}
        scenarios: {type: integer, minimum: 1}

    StoredModel:
      type: object
      required: [id, title, created_at, bytes]
      properties:
        id: {$ref: "#/components/schemas/Id"}
        title: {$ref: "#/components/schemas/ListedTitle"}
        damaged: {$ref: "#/components/schemas/Damaged"}
        created_at: {type: string, format: date-time}
        bytes: {type: integer, description: The size of the upload.}

    ListedTitle: {description: "The first 512 bytes of its `title`.", type: [string, "null"]}

    Damaged: {description: There only once some part of it has failed its checksum., const: true}

    NextPage: {description: "The path of the next page, or `null` after the last.", type: [string, "null"]}

    Problem:
      type: object
      required: [type, title, status, detail]
      properties:
        type: {type: string}
        title: {type: string}
        status: {type: integer}
        detail: {type: string, description: "What is wrong, in the caller's own labels, and how to mend it."}
        pointer: {type: string, description: A JSON Pointer into the request.}
        line: {type: integer, minimum: 1}
        column: {type: integer, minimum: 1}
