openapi: 3.1.0
info:
  title: dredge
  version: '1'
  description: The HTTP interface of `dredge serve`. api.md has its roles, limits and statuses. Replies may gain
    keys. Times are milliseconds since 1970, and versions are strings.
servers:
  - {url: 'http://127.0.0.1:8417'}

paths:
  /:
    get:
      operationId: getConsole
      summary: The console's page.
      security: []
      responses:
        '200':
          description: Done.
          content:
            text/html: {schema: {type: string}}
        default: {$ref: "#/components/responses/Failure"}

  /console/{id}:
    get:
      operationId: getConsoleFile
      summary: A script, style sheet or image of that page. Their names may change with any release.
      security: []
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
      responses:
        '200':
          description: Done.
          content:
            text/javascript: {schema: {type: string}}
            text/css: {schema: {type: string}}
            image/svg+xml: {schema: {type: string}}
        default: {$ref: "#/components/responses/Failure"}

  /healthz:
    get:
      operationId: checkHealth
      summary: Whether the service's loop turns; 503 if not.
      security: []
      responses:
        '200':
          description: Done.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Probe"}}
        default: {$ref: "#/components/responses/Failure"}

  /readyz:
    get:
      operationId: checkReadiness
      summary: Whether it knows its tables and can write its state; 503 if not.
      security: []
      responses:
        '200':
          description: Done.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Probe"}}
        default: {$ref: "#/components/responses/Failure"}

  /metrics:
    get:
      operationId: getMetrics
      summary: Metrics for Prometheus.
      security: [{token: [read]}]
      responses:
        '200':
          description: Done.
          content:
            text/plain: {schema: {type: string}}
        default: {$ref: "#/components/responses/Failure"}

  /api/v1:
    get:
      operationId: listRoutes
      summary: The routes and their roles.
      security: []
      responses:
        '200':
          description: Done.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Index"}}
        default: {$ref: "#/components/responses/Failure"}

  /api/v1/openapi.yaml:
    get:
      operationId: getDescription
      summary: This file.
      security: []
      responses:
        '200':
          description: Done.
          content:
            application/yaml: {schema: {type: string}}
        default: {$ref: "#/components/responses/Failure"}

  /api/v1/status:
    get:
      operationId: getStatus
      summary: Load, budgets, capacity, configuration, tiers, running jobs, pauses and diagnoses.
      security: [{token: [read]}]
      responses:
        '200':
          description: Done.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Status"}}
        default: {$ref: "#/components/responses/Failure"}

  /api/v1/tables:
    get:
      operationId: listTables
      summary: A page of the tables, as last sampled.
      security: [{token: [read]}]
      parameters:
        - {$ref: "#/components/parameters/match"}
        - {name: search, in: query, schema: {type: string, minLength: 1, maxLength: 4096}, description: 'Part
            of the id, location or owner, in any case.'}
        - {$ref: "#/components/parameters/tier"}
        - {$ref: "#/components/parameters/owner"}
        - {name: degraded, in: query, schema: {type: boolean}, description: 'Only those that are, or are not.'}
        - {name: paused, in: query, schema: {type: boolean}, description: Likewise.}
        - {name: breached, in: query, schema: {type: boolean}, description: 'Likewise, of any objective.'}
        - {name: sort, in: query, schema: {type: string, minLength: 1, maxLength: 4096}, description: 'id (the
            default), name, tier, owner, format or an indicator.'}
        - {name: descending, in: query, schema: {type: boolean}, description: Reverses the order.}
        - {name: limit, in: query, schema: {type: integer, minimum: 0, maximum: 500}, description: 100 by default.}
        - {$ref: "#/components/parameters/offset"}
      responses:
        '200':
          description: Done.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Tables"}}
        default: {$ref: "#/components/responses/Failure"}

  /api/v1/tables/{table}:
    get:
      operationId: getTable
      summary: One table, with its attainment, profile and samples.
      security: [{token: [read]}]
      parameters:
        - {$ref: "#/components/parameters/tableId"}
        - {$ref: "#/components/parameters/since_ms"}
      responses:
        '200':
          description: Done.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Table"}}
        default: {$ref: "#/components/responses/Failure"}

  /api/v1/tables/{table}/inspection:
    get:
      operationId: inspectTable
      summary: 'dredge inspect: partitions, file sizes and holders, read from the table now.'
      security: [{token: [read]}]
      parameters:
        - {$ref: "#/components/parameters/tableId"}
        - {name: partitions, in: query, schema: {type: integer, minimum: 0, maximum: 1000}, description: How many
            of the worst to list; 10 by default.}
      responses:
        '200':
          description: Done.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Inspection"}}
        default: {$ref: "#/components/responses/Failure"}

  /api/v1/tables/{table}/history:
    get:
      operationId: getHistory
      summary: 'dredge history: versions, refs, checkpoints and the time-travel window. Pages count from the newest.'
      security: [{token: [read]}]
      parameters:
        - {$ref: "#/components/parameters/tableId"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/offset"}
      responses:
        '200':
          description: Done.
          content:
            application/json: {schema: {$ref: "#/components/schemas/History"}}
        default: {$ref: "#/components/responses/Failure"}

  /api/v1/tables/{table}/profile:
    get:
      operationId: explainProfile
      summary: 'dredge config explain: each value in force, and where it comes from.'
      security: [{token: [read]}]
      parameters:
        - {$ref: "#/components/parameters/tableId"}
      responses:
        '200':
          description: Done.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Profile"}}
        default: {$ref: "#/components/responses/Failure"}

  /api/v1/runs:
    get:
      operationId: listRuns
      summary: 'dredge ledger: the newest runs, 20 by default.'
      security: [{token: [read]}]
      parameters:
        - {$ref: "#/components/parameters/table"}
        - {$ref: "#/components/parameters/match"}
        - {$ref: "#/components/parameters/tier"}
        - {$ref: "#/components/parameters/owner"}
        - {$ref: "#/components/parameters/action"}
        - {$ref: "#/components/parameters/all"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/offset"}
      responses:
        '200':
          description: Done.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Runs"}}
            application/vnd.dredge.text+json: {schema: {$ref: "#/components/schemas/Text"}}
        default: {$ref: "#/components/responses/Failure"}

  /api/v1/runs/{id}:
    get:
      operationId: getRun
      summary: dredge ledger RUN. The page is of its files.
      security: [{token: [read]}]
      parameters:
        - {$ref: "#/components/parameters/id"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/offset"}
      responses:
        '200':
          description: Done.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Run"}}
            application/vnd.dredge.text+json: {schema: {$ref: "#/components/schemas/Text"}}
        default: {$ref: "#/components/responses/Failure"}

  /api/v1/file-events:
    get:
      operationId: listFileEvents
      summary: 'dredge ledger --file: the runs that wrote, replaced or deleted a file.'
      security: [{token: [read]}]
      parameters:
        - {name: file, in: query, required: true, schema: {type: string, minLength: 1, maxLength: 4096}, description: 'Its
            location, or the end of it.'}
        - {$ref: "#/components/parameters/table"}
        - {$ref: "#/components/parameters/match"}
        - {$ref: "#/components/parameters/tier"}
        - {$ref: "#/components/parameters/owner"}
        - {$ref: "#/components/parameters/action"}
        - {$ref: "#/components/parameters/all"}
      responses:
        '200':
          description: Done.
          content:
            application/json: {schema: {$ref: "#/components/schemas/FileEvents"}}
            application/vnd.dredge.text+json: {schema: {$ref: "#/components/schemas/Text"}}
        default: {$ref: "#/components/responses/Failure"}

  /api/v1/config-changes:
    get:
      operationId: listConfigChanges
      summary: dredge ledger --changes.
      security: [{token: [read]}]
      parameters:
        - {$ref: "#/components/parameters/table"}
        - {$ref: "#/components/parameters/match"}
        - {$ref: "#/components/parameters/tier"}
        - {$ref: "#/components/parameters/owner"}
        - {$ref: "#/components/parameters/action"}
        - {$ref: "#/components/parameters/all"}
      responses:
        '200':
          description: Done.
          content:
            application/json: {schema: {$ref: "#/components/schemas/ConfigChanges"}}
            application/vnd.dredge.text+json: {schema: {$ref: "#/components/schemas/Text"}}
        default: {$ref: "#/components/responses/Failure"}

  /api/v1/report:
    get:
      operationId: getReport
      summary: dredge report.
      security: [{token: [read]}]
      parameters:
        - {$ref: "#/components/parameters/since_ms"}
        - {name: by, in: query, schema: {enum: [tier, owner, table]}, description: What a row is.}
        - {$ref: "#/components/parameters/table"}
        - {$ref: "#/components/parameters/match"}
        - {$ref: "#/components/parameters/tier"}
        - {$ref: "#/components/parameters/owner"}
      responses:
        '200':
          description: Done.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Report"}}
            application/vnd.dredge.text+json: {schema: {$ref: "#/components/schemas/Text"}}
            text/csv: {schema: {type: string}}
        default: {$ref: "#/components/responses/Failure"}

  /api/v1/approvals:
    get:
      operationId: listPlans
      summary: dredge approvals list.
      security: [{token: [read]}]
      parameters:
        - {$ref: "#/components/parameters/table"}
        - {$ref: "#/components/parameters/match"}
        - {$ref: "#/components/parameters/tier"}
        - {$ref: "#/components/parameters/owner"}
        - {$ref: "#/components/parameters/action"}
        - {$ref: "#/components/parameters/all"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/offset"}
      responses:
        '200':
          description: Done.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Plans"}}
            application/vnd.dredge.text+json: {schema: {$ref: "#/components/schemas/Text"}}
        default: {$ref: "#/components/responses/Failure"}

  /api/v1/approvals/approve:
    post:
      operationId: approvePlans
      summary: dredge approvals approve, for several plans.
      security: [{token: [admin]}]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Decisions"}}}}
      responses:
        '200':
          description: Done.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Plans"}}
            application/vnd.dredge.text+json: {schema: {$ref: "#/components/schemas/Text"}}
        default: {$ref: "#/components/responses/Failure"}

  /api/v1/approvals/reject:
    post:
      operationId: rejectPlans
      summary: dredge approvals reject, for several plans.
      security: [{token: [admin]}]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Decisions"}}}}
      responses:
        '200':
          description: Done.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Plans"}}
            application/vnd.dredge.text+json: {schema: {$ref: "#/components/schemas/Text"}}
        default: {$ref: "#/components/responses/Failure"}

  /api/v1/approvals/{id}:
    get:
      operationId: getPlan
      summary: dredge approvals show. The page is of its files.
      security: [{token: [read]}]
      parameters:
        - {$ref: "#/components/parameters/id"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/offset"}
      responses:
        '200':
          description: Done.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Plan"}}
            application/vnd.dredge.text+json: {schema: {$ref: "#/components/schemas/Text"}}
        default: {$ref: "#/components/responses/Failure"}

  /api/v1/approvals/{id}/approve:
    post:
      operationId: approvePlan
      summary: dredge approvals approve PLAN.
      security: [{token: [admin]}]
      parameters:
        - {$ref: "#/components/parameters/id"}
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Decision"}}}}
      responses:
        '200':
          description: Done.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Plans"}}
            application/vnd.dredge.text+json: {schema: {$ref: "#/components/schemas/Text"}}
        default: {$ref: "#/components/responses/Failure"}

  /api/v1/approvals/{id}/reject:
    post:
      operationId: rejectPlan
      summary: dredge approvals reject PLAN.
      security: [{token: [admin]}]
      parameters:
        - {$ref: "#/components/parameters/id"}
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Decision"}}}}
      responses:
        '200':
          description: Done.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Plans"}}
            application/vnd.dredge.text+json: {schema: {$ref: "#/components/schemas/Text"}}
        default: {$ref: "#/components/responses/Failure"}

  /api/v1/tables/{table}/leases:
    get:
      operationId: listLeases
      summary: dredge lease list.
      security: [{token: [read]}]
      parameters:
        - {$ref: "#/components/parameters/tableId"}
      responses:
        '200':
          description: Done.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Leases"}}
            application/vnd.dredge.text+json: {schema: {$ref: "#/components/schemas/Text"}}
        default: {$ref: "#/components/responses/Failure"}
    post:
      operationId: acquireLease
      summary: dredge lease acquire.
      security: [{token: [lease]}]
      parameters:
        - {$ref: "#/components/parameters/tableId"}
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Acquisition"}}}}
      responses:
        '200':
          description: Done.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Lease"}}
            application/vnd.dredge.text+json: {schema: {$ref: "#/components/schemas/Text"}}
        default: {$ref: "#/components/responses/Failure"}

  /api/v1/tables/{table}/leases/{id}/renew:
    post:
      operationId: renewLease
      summary: dredge lease renew.
      security: [{token: [lease]}]
      parameters:
        - {$ref: "#/components/parameters/tableId"}
        - {$ref: "#/components/parameters/id"}
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Renewal"}}}}
      responses:
        '200':
          description: Done.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Lease"}}
            application/vnd.dredge.text+json: {schema: {$ref: "#/components/schemas/Text"}}
        default: {$ref: "#/components/responses/Failure"}

  /api/v1/tables/{table}/leases/{id}/release:
    post:
      operationId: releaseLease
      summary: dredge lease release.
      security: [{token: [lease]}]
      parameters:
        - {$ref: "#/components/parameters/tableId"}
        - {$ref: "#/components/parameters/id"}
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Trial"}}}}
      responses:
        '200':
          description: Done.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Release"}}
            application/vnd.dredge.text+json: {schema: {$ref: "#/components/schemas/Text"}}
        default: {$ref: "#/components/responses/Failure"}

  /api/v1/queries:
    post:
      operationId: reportQuery
      summary: Records a query of the table that the report names.
      security: [{token: [lease]}]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Query"}}}}
      responses:
        '200':
          description: Done.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Recorded"}}
        default: {$ref: "#/components/responses/Failure"}

  /api/v1/tables/{table}/queries:
    post:
      operationId: reportTableQuery
      summary: Records a query of this table.
      security: [{token: [lease]}]
      parameters:
        - {$ref: "#/components/parameters/tableId"}
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Query"}}}}
      responses:
        '200':
          description: Done.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Recorded"}}
        default: {$ref: "#/components/responses/Failure"}

  /api/v1/pause:
    post:
      operationId: pause
      summary: dredge pause, for a tier or everything.
      security: [{token: [admin]}]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Scope"}}}}
      responses:
        '200':
          description: Done.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Pause"}}
            application/vnd.dredge.text+json: {schema: {$ref: "#/components/schemas/Text"}}
        default: {$ref: "#/components/responses/Failure"}

  /api/v1/resume:
    post:
      operationId: resume
      summary: dredge resume, for a tier or everything.
      security: [{token: [admin]}]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Scope"}}}}
      responses:
        '200':
          description: Done.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Pause"}}
            application/vnd.dredge.text+json: {schema: {$ref: "#/components/schemas/Text"}}
        default: {$ref: "#/components/responses/Failure"}

  /api/v1/tables/{table}/pause:
    post:
      operationId: pauseTable
      summary: dredge pause TABLE.
      security: [{token: [admin]}]
      parameters:
        - {$ref: "#/components/parameters/tableId"}
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Decision"}}}}
      responses:
        '200':
          description: Done.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Pause"}}
            application/vnd.dredge.text+json: {schema: {$ref: "#/components/schemas/Text"}}
        default: {$ref: "#/components/responses/Failure"}

  /api/v1/tables/{table}/resume:
    post:
      operationId: resumeTable
      summary: dredge resume TABLE.
      security: [{token: [admin]}]
      parameters:
        - {$ref: "#/components/parameters/tableId"}
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Decision"}}}}
      responses:
        '200':
          description: Done.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Pause"}}
            application/vnd.dredge.text+json: {schema: {$ref: "#/components/schemas/Text"}}
        default: {$ref: "#/components/responses/Failure"}

  /api/v1/tables/{table}/stop:
    post:
      operationId: stopJob
      summary: Stops the action that the service is running on the table, and pauses nothing.
      security: [{token: [admin]}]
      parameters:
        - {$ref: "#/components/parameters/tableId"}
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Stop"}}}}
      responses:
        '200':
          description: Done. The job may take a moment to end.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Stopped"}}
        default: {$ref: "#/components/responses/Failure"}

components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: 'Needed once the configuration has tokens. Each role includes those before it: read, lease,
        admin.'
  responses:
    Failure:
      description: The status follows from the cause, or from the limit that was passed.
      content:
        application/json: {schema: {$ref: "#/components/schemas/Failure"}}
  parameters:
    tableId:
      name: table
      in: path
      required: true
      schema: {type: string}
      description: Its folder, or CATALOG:NAME. Each / is %2F.
    id:
      name: id
      in: path
      required: true
      schema: {type: string}
      description: Of a run or plan, its start is enough.
    table:
      name: table
      in: query
      schema: {type: string, minLength: 1, maxLength: 4096}
      description: A table's id. Not with `match`.
    match:
      name: match
      in: query
      schema: {type: string, minLength: 1, maxLength: 4096}
      description: A shell pattern for the name or location.
    tier:
      name: tier
      in: query
      schema: {type: string, minLength: 1, maxLength: 4096}
      description: Only this tier's.
    owner:
      name: owner
      in: query
      schema: {type: string, minLength: 1, maxLength: 4096}
      description: Only this owner's.
    action:
      name: action
      in: query
      schema: {type: string, minLength: 1, maxLength: 4096}
      description: Only this action's.
    all:
      name: all
      in: query
      schema: {type: boolean}
      description: Also closed plans, and older runs and changes.
    limit:
      name: limit
      in: query
      schema: {type: integer, minimum: 0, maximum: 1000000000000}
      description: List at most this many.
    offset:
      name: offset
      in: query
      schema: {type: integer, minimum: 0, maximum: 1000000000000}
      description: Leave out the first so many.
    since_ms:
      name: since_ms
      in: query
      schema: {type: integer, minimum: 0, maximum: 1000000000000}
      description: How far to look back; 30 days by default.

  schemas:
    Decision:
      type: object
      properties:
        reason: {type: string, minLength: 1, maxLength: 4096}
        dry_run: {type: boolean}
      additionalProperties: false

    Decisions:
      description: Either `ids`, or a selection. All are decided or none.
      type: object
      properties:
        ids: {type: array, items: {type: string}, minItems: 1, maxItems: 5000}
        table: {type: string, minLength: 1, maxLength: 4096, description: A table's id.}
        match: {type: string, minLength: 1, maxLength: 4096}
        tier: {type: string, minLength: 1, maxLength: 4096}
        owner: {type: string, minLength: 1, maxLength: 4096}
        action: {type: string, minLength: 1, maxLength: 4096}
        all: {type: boolean}
        'yes': {type: boolean, description: 'Without it a selection decides nothing, and fails with `unapproved`
            and the `plans`.'}
        reason: {type: string, minLength: 1, maxLength: 4096}
        dry_run: {type: boolean}
      additionalProperties: false

    Acquisition:
      description: One of `reader` and `writer` is true.
      type: object
      required: [holder, ttl_ms]
      properties:
        reader: {type: boolean}
        writer: {type: boolean}
        holder: {type: string, minLength: 1, maxLength: 4096}
        ttl_ms: {type: integer, minimum: 0, maximum: 1000000000000}
        at: {type: string, minLength: 1, maxLength: 4096}
        prefix: {type: string, minLength: 1, maxLength: 4096}
        wait_ms: {type: integer, minimum: 0, maximum: 60000}
        dry_run: {type: boolean}
      additionalProperties: false

    Renewal:
      type: object
      properties:
        ttl_ms: {type: integer, minimum: 0, maximum: 1000000000000}
        dry_run: {type: boolean}
      additionalProperties: false

    Trial:
      type: object
      properties:
        dry_run: {type: boolean}
      additionalProperties: false

    Scope:
      description: One of `tier` and `all`.
      type: object
      properties:
        tier: {type: string, minLength: 1, maxLength: 4096}
        all: {type: boolean}
        reason: {type: string, minLength: 1, maxLength: 4096}
        dry_run: {type: boolean}
      additionalProperties: false

    Stop:
      type: object
      properties:
        job: {type: string, minLength: 1, maxLength: 4096, description: 'A job''s id. Any other is left alone.'}
        reason: {type: string, minLength: 1, maxLength: 4096}
        dry_run: {type: boolean}
      additionalProperties: false

    Query: {anyOf: [{$ref: "#/components/schemas/PlainQuery"}, {$ref: "#/components/schemas/ScanReport"}]}

    Failure:
      description: A command that fails may add keys of its report, or `text` and `notices`.
      type: object
      required: [error]
      properties:
        error:
          type: object
          required: [cause, message, hint]
          properties:
            cause: {enum: [conflict, storage, permission, not_found, corrupt, unsupported, refused, limit, cancelled,
                invalid, unproven, commit_unknown, unapproved, paused]}
            message: {type: string}
            hint: {type: [string, 'null']}
      additionalProperties: true

    Text:
      description: What the command prints without `--json`.
      type: object
      required: [text, notices]
      properties:
        text: {type: string, description: Standard output.}
        notices: {type: string, description: Standard error.}

    Probe:
      type: object
      required: [status]
      properties:
        status: {const: ok}

    Index:
      type: object
      required: [routes]
      properties:
        routes:
          type: array
          items:
            type: object
            required: [method, path, role, parameters]
            properties:
              method: {type: string}
              path: {type: string}
              role: {enum: [read, lease, admin, null]}
              parameters: {type: array, items: {type: string}}

    Budgets:
      type: object
      required: [threads, memory_bytes, io_bytes_per_second, requests_per_second, commits_per_minute, extra_storage_bytes]
      properties:
        threads: {type: integer}
        memory_bytes: {type: integer}
        io_bytes_per_second: {type: integer}
        requests_per_second: {type: integer}
        commits_per_minute: {type: integer}
        extra_storage_bytes: {type: integer}

    Diagnosis:
      type: object
      required: [kind, text]
      properties:
        table: {type: string}
        kind: {type: string}
        text: {type: string}

    Job:
      type: object
      required: [id, table, action, reason, started_ms, stoppable, stopping]
      properties:
        id: {type: string}
        table: {type: string, description: Its id.}
        action: {type: string, description: 'Also `sample` and `probe`, which cannot be stopped.'}
        reason: {type: string}
        started_ms: {type: integer}
        stoppable: {type: boolean}
        stopping: {type: boolean}

    Stopped:
      type: object
      required: [job, dry_run]
      properties:
        job: {oneOf: [{$ref: "#/components/schemas/Job"}, {type: 'null'}], description: Null if no such action
            runs.}
        dry_run: {type: boolean}

    PauseInForce:
      type: object
      required: [scope, name, by, reason, since_ms, alarm]
      properties:
        scope: {enum: [all, tier, table]}
        name: {type: [string, 'null']}
        by: {type: [string, 'null']}
        reason: {type: [string, 'null']}
        since_ms: {type: [integer, 'null']}
        alarm: {type: boolean, description: 'dredge paused the table itself, since a commit or deletion failed its check.'}

    Tally:
      description: By each table's latest sample, whose objectives are judged as of now.
      type: object
      required: [tables, degraded_tables, paused_tables, breached_tables, debt_files, data_bytes, breaches]
      properties:
        tables: {type: integer}
        degraded_tables: {type: integer}
        paused_tables: {type: integer}
        breached_tables: {type: integer}
        debt_files: {type: integer}
        data_bytes: {type: integer}
        breaches: {type: object, additionalProperties: {type: integer}, description: The tables in breach of
            each objective.}

    Status:
      type: object
      required: [version, caller, role, live, ready, now_ms, started_ms, config, config_loaded_ms, reload_failure,
        discovery_problems, load, budgets, in_use, capacity, fleet, tiers, jobs, pauses, diagnoses, total_diagnoses]
      properties:
        version: {type: string}
        caller: {type: [string, 'null'], description: The token's name.}
        role: {enum: [read, lease, admin], description: The caller's.}
        live: {type: boolean}
        ready: {type: boolean}
        now_ms: {type: integer}
        started_ms: {type: integer}
        config: {type: string, description: The fingerprint of the configuration in force.}
        config_loaded_ms: {type: integer}
        reload_failure: {type: [string, 'null'], description: Why the file on disk is not the one in force.}
        discovery_problems: {type: array, items: {type: string}}
        load:
          type: object
          required: [running_jobs, queued_jobs, started_jobs, outages]
          properties:
            running_jobs: {type: integer}
            queued_jobs: {type: integer}
            started_jobs: {type: integer}
            outages: {type: integer}
        budgets: {$ref: "#/components/schemas/Budgets", description: A rate or storage of 0 is no limit.}
        in_use: {$ref: "#/components/schemas/Budgets"}
        capacity:
          type: object
          required: [backlog_bytes, arriving_bytes_per_second, paid_bytes_per_second, payable_bytes_per_second,
            exceeded]
          properties:
            backlog_bytes: {type: integer}
            arriving_bytes_per_second: {type: [integer, 'null']}
            paid_bytes_per_second: {type: [integer, 'null']}
            payable_bytes_per_second: {type: [integer, 'null']}
            exceeded: {type: boolean, description: Debt arrives faster than the budgets can pay it.}
        fleet: {$ref: "#/components/schemas/Tally"}
        tiers:
          type: array
          description: Those that have tables, by name.
          items:
            type: object
            allOf: [{$ref: "#/components/schemas/Tally"}]
            required: [name, target_ppm]
            properties:
              name: {type: string}
              target_ppm: {type: integer, description: The highest `attainment-target` among its tables.}
        jobs: {type: array, items: {$ref: "#/components/schemas/Job"}, description: 'Those that run, oldest first.'}
        pauses: {type: array, items: {$ref: "#/components/schemas/PauseInForce"}, description: Of everything and
            of tiers.}
        diagnoses: {type: array, items: {$ref: "#/components/schemas/Diagnosis"}, description: The first 100.}
        total_diagnoses: {type: integer}

    Indicators:
      description: One sample. objectives.md lists all its keys.
      type: object
      required: [at_ms, data_files, data_bytes, debt_files, due_bytes]
      properties:
        at_ms: {type: integer}
        data_files: {type: integer}
        data_bytes: {type: integer}
        debt_files: {type: integer}
        due_bytes: {type: integer}
      additionalProperties: {type: [integer, boolean]}

    Objective:
      description: Attainment and the error budget are given only for one table in full.
      type: object
      required: [verdict, promise, finding, breach_ms]
      properties:
        verdict: {enum: [met, breached, unmeasured]}
        promise: {type: string}
        finding: {type: string}
        breach_ms: {type: [integer, 'null']}
        attainment_ppm: {type: [integer, 'null']}
        met_ms: {type: integer}
        breached_ms: {type: integer}
        unknown_ms: {type: integer}
        budget_ms: {type: integer}
        budget_left_ms: {type: integer}

    Stage:
      type: object
      required: [stage, reason, next_ms, failures, last_success_ms]
      properties:
        stage: {enum: [idle, queued, running, waiting, awaiting_approval, blocked, paused, opted_out]}
        reason: {type: string}
        next_ms: {type: [integer, 'null'], description: When it is next considered.}
        failures: {type: integer, description: In a row.}
        last_success_ms: {type: [integer, 'null']}
        action: {type: string, description: As commands spell it. Sampling has neither this nor a mode.}
        mode: {enum: [observe, approve, auto]}

    TableFacts:
      description: '`format`, `location`, `indicators` and `objectives` are null until the first sample.'
      type: object
      required: [id, catalog, name, tier, owner, format, location, degraded, paused, breached, indicators, objectives,
        diagnoses, sampling, actions]
      properties:
        id: {type: string}
        catalog: {type: [string, 'null']}
        name: {type: string}
        tier: {type: string}
        owner: {type: [string, 'null']}
        format: {type: [string, 'null']}
        location: {type: [string, 'null']}
        degraded: {type: boolean}
        paused: {type: boolean}
        breached: {type: boolean}
        indicators: {oneOf: [{$ref: "#/components/schemas/Indicators"}, {type: 'null'}]}
        objectives: {oneOf: [{type: object, additionalProperties: {$ref: "#/components/schemas/Objective"}}, {
              type: 'null'}]}
        diagnoses: {type: array, items: {$ref: "#/components/schemas/Diagnosis"}}
        sampling: {$ref: "#/components/schemas/Stage"}
        actions: {type: object, additionalProperties: {$ref: "#/components/schemas/Stage"}}

    Tables:
      type: object
      required: [tables, total_tables]
      properties:
        tables: {type: array, items: {allOf: [{$ref: "#/components/schemas/TableFacts"}]}}
        total_tables: {type: integer, description: That pass the filters.}

    Table:
      type: object
      allOf: [{$ref: "#/components/schemas/TableFacts"}]
      required: [canary, profile, samples, jobs, last_jobs, pauses]
      properties:
        last_jobs:
          type: array
          description: Of each action that has run since the service started.
          items:
            type: object
            required: [action, reason, outcome, ended_ms]
            properties:
              action: {type: string}
              reason: {type: string, description: Why it was due.}
              outcome: {type: string}
              ended_ms: {type: integer}
        jobs: {type: array, items: {$ref: "#/components/schemas/Job"}}
        pauses: {type: array, items: {$ref: "#/components/schemas/PauseInForce"}, description: 'Those that the state
            file knows of. One that another host made shows only in `paused`.'}
        canary: {type: boolean}
        profile: {type: object, additionalProperties: {type: string}, description: As the configuration spells
            it.}
        samples: {type: array, items: {$ref: "#/components/schemas/Indicators"}, description: Oldest first.}

    OfTable:
      type: object
      required: [table, format, uuid, location, tier, owner]
      properties:
        table: {type: string}
        format: {type: string}
        uuid: {type: string}
        location: {type: string}
        tier: {type: [string, 'null']}
        owner: {type: [string, 'null']}

    Figures:
      description: Which figures a run has depends on its action.
      type: object
      required: [version]
      properties:
        version: {type: [string, 'null']}
      additionalProperties: {type: [integer, 'null']}

    RunFacts:
      type: object
      allOf: [{$ref: "#/components/schemas/OfTable"}]
      required: [run_id, action, dry_run, outcome, error_cause, error_message, unknown_commit_id, policy, config,
        config_change, canary, started_ms, ended_ms, elapsed_ms, cpu_ms, peak_memory_bytes, before, after, deleted_files,
        deleted_bytes]
      properties:
        run_id: {type: string}
        action: {type: string}
        dry_run: {type: boolean}
        outcome: {type: string}
        error_cause: {type: [string, 'null']}
        error_message: {type: [string, 'null']}
        unknown_commit_id: {type: [string, 'null']}
        policy: {type: [string, 'null']}
        config: {type: [string, 'null']}
        config_change: {type: [integer, 'null']}
        canary: {type: boolean}
        started_ms: {type: integer}
        ended_ms: {type: [integer, 'null']}
        elapsed_ms: {type: [integer, 'null']}
        cpu_ms: {type: [integer, 'null']}
        peak_memory_bytes: {type: [integer, 'null']}
        before: {$ref: "#/components/schemas/Figures"}
        after: {$ref: "#/components/schemas/Figures"}
        deleted_files: {type: integer}
        deleted_bytes: {type: integer}

    Runs:
      type: object
      required: [runs, total_runs]
      properties:
        runs: {type: array, items: {allOf: [{$ref: "#/components/schemas/RunFacts"}]}}
        total_runs: {type: integer}
        state: {type: string, description: The service's state file.}

    File:
      type: object
      required: [path, kind, size_bytes]
      properties:
        path: {type: string}
        kind: {type: string}
        size_bytes: {type: [integer, 'null']}

    FileEvent:
      type: object
      allOf: [{$ref: "#/components/schemas/File"}]
      required: [event, reason, commit_id, version]
      properties:
        event: {enum: [wrote, replaced, deleted, kept, unknown]}
        reason: {type: [string, 'null']}
        commit_id: {type: [string, 'null']}
        version: {type: [string, 'null']}

    Run:
      type: object
      allOf: [{$ref: "#/components/schemas/RunFacts"}]
      required: [commits, files, batches, total_files]
      properties:
        commits:
          type: array
          items:
            type: object
            required: [commit_id, sent_ms, outcome, version]
            properties:
              commit_id: {type: string}
              sent_ms: {type: [integer, 'null']}
              outcome: {type: string}
              version: {type: [string, 'null']}
        files: {type: array, items: {allOf: [{$ref: "#/components/schemas/FileEvent"}]}}
        batches:
          type: array
          items:
            type: object
            required: [approved_by, started_ms, ended_ms, planned_files, planned_bytes, deleted_files, deleted_bytes,
              files]
            properties:
              approved_by: {type: string}
              started_ms: {type: [integer, 'null']}
              ended_ms: {type: [integer, 'null']}
              planned_files: {type: integer}
              planned_bytes: {type: integer}
              deleted_files: {type: [integer, 'null']}
              deleted_bytes: {type: [integer, 'null']}
              files: {type: array, items: {allOf: [{$ref: "#/components/schemas/FileEvent"}]}}
        total_files: {type: integer, description: Of the commits and the batches together.}
        state: {type: string, description: The service's state file.}

    FileEvents:
      type: object
      required: [events]
      properties:
        events:
          type: array
          items:
            type: object
            allOf: [{$ref: "#/components/schemas/OfTable"}, {$ref: "#/components/schemas/FileEvent"}]
            required: [run_id, action, time_ms, approved_by]
            properties:
              run_id: {type: string}
              action: {type: string}
              time_ms: {type: [integer, 'null']}
              approved_by: {type: [string, 'null']}
        state: {type: string, description: The service's state file.}

    ConfigChanges:
      type: object
      required: [changes, total_changes]
      properties:
        changes:
          type: array
          items:
            type: object
            required: [config_change, seen_ms, path, config, previous_config, differences, runs, canaries]
            properties:
              config_change: {type: integer}
              seen_ms: {type: integer}
              path: {type: string}
              config: {type: string}
              previous_config: {type: [string, 'null']}
              differences:
                type: array
                items:
                  type: object
                  required: [tables, canary, key, before, after, looser]
                  properties:
                    tables: {type: [string, 'null']}
                    canary: {type: boolean}
                    key: {type: string}
                    before: {type: [string, 'null']}
                    after: {type: [string, 'null']}
                    looser: {type: boolean}
              runs:
                type: array
                items:
                  type: object
                  required: [tier, action, canary, tables, runs, gaining_runs, failed_runs, cpu_ms, figure, before,
                    after]
                  properties:
                    tier: {type: [string, 'null']}
                    action: {type: string}
                    canary: {type: boolean}
                    tables: {type: integer}
                    runs: {type: integer}
                    gaining_runs: {type: integer}
                    failed_runs: {type: integer}
                    cpu_ms: {type: integer}
                    figure: {type: [string, 'null']}
                    before: {type: [integer, 'null']}
                    after: {type: [integer, 'null']}
              canaries:
                type: array
                items:
                  type: object
                  required: [tier, verdict, finding, advice]
                  properties:
                    tier: {type: string}
                    verdict: {type: string, enum: [steady_gain, no_gain, too_early]}
                    finding: {type: string}
                    advice: {type: [string, 'null']}
        total_changes: {type: integer}
        state: {type: string, description: The service's state file.}

    Attainment:
      type: object
      required: [attainment_ppm, met_ms, breached_ms, unknown_ms, budget_ms, budget_left_ms]
      properties:
        attainment_ppm: {type: [integer, 'null']}
        met_ms: {type: integer}
        breached_ms: {type: integer}
        unknown_ms: {type: integer}
        budget_ms: {type: integer}
        budget_left_ms: {type: integer}

    Totals:
      type: object
      required: [tables, breached_tables, pinned_bytes, debt_files, reclaimed_bytes, runs, failed_runs, commits,
        conflicts, rewritten_bytes, requests, cpu_ms, elapsed_ms, planning_us, objectives]
      properties:
        tables: {type: integer}
        breached_tables: {type: integer}
        pinned_bytes: {type: integer}
        debt_files: {type: integer}
        reclaimed_bytes: {type: integer}
        runs: {type: integer}
        failed_runs: {type: integer}
        commits: {type: integer}
        conflicts: {type: integer}
        rewritten_bytes: {type: integer}
        requests: {type: integer}
        cpu_ms: {type: integer}
        elapsed_ms: {type: integer}
        planning_us: {type: [integer, 'null']}
        objectives: {type: object, additionalProperties: {$ref: "#/components/schemas/Attainment"}}

    Report:
      type: object
      required: [by, from_ms, to_ms, rows, total]
      properties:
        by: {enum: [tier, owner, table]}
        from_ms: {type: integer}
        to_ms: {type: integer}
        rows:
          type: array
          items:
            type: object
            allOf: [{$ref: "#/components/schemas/Totals"}]
            required: [name, diagnoses]
            properties:
              name: {type: [string, 'null']}
              diagnoses: {type: array, items: {$ref: "#/components/schemas/Diagnosis"}}
        total: {allOf: [{$ref: "#/components/schemas/Totals"}]}
        state: {type: string, description: The service's state file.}

    PlanFacts:
      type: object
      allOf: [{$ref: "#/components/schemas/OfTable"}]
      required: [id, status, action, version, policy, planned_files, planned_bytes, run_id, created_ms, expires_ms,
        decided_ms, decided_by, reason, closing_run_id]
      properties:
        id: {type: string}
        status: {enum: [pending, approved, rejected, applied, expired, void]}
        action: {type: string}
        version: {type: [string, 'null']}
        policy: {type: string}
        planned_files: {type: integer}
        planned_bytes: {type: integer}
        run_id: {type: string}
        created_ms: {type: integer}
        expires_ms: {type: integer}
        decided_ms: {type: [integer, 'null']}
        decided_by: {type: [string, 'null']}
        reason: {type: [string, 'null']}
        closing_run_id: {type: [string, 'null']}

    Plans:
      type: object
      required: [plans]
      properties:
        plans: {type: array, items: {allOf: [{$ref: "#/components/schemas/PlanFacts"}]}}
        total_plans: {type: integer, description: Of a listing.}
        state: {type: string, description: The service's state file.}

    Plan:
      type: object
      allOf: [{$ref: "#/components/schemas/PlanFacts"}]
      required: [summary, versions, refs, kinds, file_sample, files]
      properties:
        summary: {type: array, items: {type: string}}
        versions: {type: array, items: {type: string}}
        refs: {type: array, items: {type: string}}
        kinds:
          type: array
          items:
            type: object
            required: [kind, files, bytes]
            properties:
              kind: {type: string}
              files: {type: integer}
              bytes: {type: integer}
        file_sample: {type: array, items: {$ref: "#/components/schemas/File"}, description: 'Up to ten, spread over
            the whole plan.'}
        files: {type: [array, 'null'], items: {allOf: [{$ref: "#/components/schemas/File"}]}}
        state: {type: string, description: The service's state file.}

    Requests: {type: object, additionalProperties: {type: integer}, description: What the command asked of the
        store and the catalog.}

    OpenedTable:
      type: object
      required: [table, format, format_version, uuid, location, version, requests]
      properties:
        table: {type: string}
        format: {type: string}
        format_version: {type: string}
        uuid: {type: string}
        location: {type: string}
        version: {type: [string, 'null']}
        requests: {$ref: "#/components/schemas/Requests"}
        state: {type: string, description: The service's state file.}

    Inspection:
      description: commands.md explains its keys.
      type: object
      allOf: [{$ref: "#/components/schemas/OpenedTable"}]
      required: [data_files, data_bytes, partitions, partition_fields, target_bytes, debt_files, file_sizes, histogram,
        worst_partitions, file_sample, holders, warnings]
      properties:
        data_files: {type: integer}
        data_bytes: {type: integer}
        stored_rows: {type: [integer, 'null']}
        delete_files: {type: integer}
        delete_bytes: {type: integer}
        dangling_delete_files: {type: integer}
        partitions: {type: integer}
        partition_fields: {type: array, items: {type: string}}
        target_bytes: {type: integer}
        small_files: {type: integer}
        debt_files: {type: integer}
        due_partitions: {type: integer}
        due_bytes: {type: integer}
        refused_files: {type: integer}
        file_sizes: {type: object, additionalProperties: {type: integer}}
        histogram:
          type: array
          items:
            type: object
            required: [from_bytes, to_bytes, data_files, data_bytes]
            additionalProperties: {type: integer}
        worst_partitions:
          type: array
          items:
            type: object
            required: [partition, data_files, data_bytes, small_files, delete_files, debt_files, due_since_ms, is_active]
            properties:
              partition: {type: string}
              due_since_ms: {type: [integer, 'null']}
              is_active: {type: boolean}
            additionalProperties: {type: integer}
        file_sample: {type: array, items: {type: string}}
        metadata: {type: object, additionalProperties: {type: integer}}
        holders:
          type: array
          items:
            type: object
            required: [name, pinned_bytes, sole_bytes]
            properties:
              name: {type: string}
              pinned_bytes: {type: integer}
              sole_bytes: {type: integer}
        expired_bytes: {type: integer}
        expired_metadata_bytes: {type: integer}
        next:
          type: array
          items:
            type: object
            required: [reason, command]
            properties:
              reason: {type: string}
              command: {type: [string, 'null']}
        warnings: {type: array, items: {type: string}}
        tier: {type: string}
        indicators: {$ref: "#/components/schemas/Indicators"}
        objectives: {type: object, additionalProperties: {$ref: "#/components/schemas/Objective"}}
        diagnoses: {type: array, items: {$ref: "#/components/schemas/Diagnosis"}}

    History:
      description: commands.md explains its keys.
      type: object
      allOf: [{$ref: "#/components/schemas/OpenedTable"}]
      required: [oldest_rebuildable, oldest_readable, oldest_readable_ms, oldest_listed_ms, obstacle, total_versions,
        marks, versions]
      properties:
        oldest_rebuildable: {type: [string, 'null']}
        oldest_readable: {type: [string, 'null']}
        oldest_readable_ms: {type: [integer, 'null']}
        oldest_listed_ms: {type: [integer, 'null']}
        obstacle: {type: [string, 'null']}
        total_versions: {type: integer}
        marks:
          type: array
          description: The refs and checkpoints of all versions.
          items:
            type: object
            required: [mark, version, time_ms, state]
            properties:
              mark: {type: string}
              version: {type: string}
              time_ms: {type: integer}
              state: {enum: [listed, rebuildable, readable]}
        versions:
          type: array
          description: Oldest first.
          items:
            type: object
            required: [version, state, obstacle, parent, time_ms, operation, run_id, added_files, removed_files,
              added_bytes, removed_bytes, marks, details]
            properties:
              version: {type: string}
              state: {enum: [listed, rebuildable, readable]}
              obstacle: {type: [string, 'null']}
              parent: {type: [string, 'null']}
              time_ms: {type: integer}
              operation: {type: [string, 'null']}
              run_id: {type: [string, 'null']}
              marks: {type: array, items: {type: string}}
              details: {type: object, additionalProperties: {type: [string, 'null']}}
            additionalProperties: {type: [integer, 'null']}

    Profile:
      description: configuration.md explains its keys.
      type: object
      allOf: [{$ref: "#/components/schemas/OpenedTable"}]
      required: [config, profile, entry_line, tier, owner, canary, opted_out, values, branches, tags]
      properties:
        config: {type: string}
        profile: {type: string}
        entry_line: {type: [integer, 'null']}
        tier: {type: string}
        owner: {type: [string, 'null']}
        canary: {type: boolean}
        opted_out: {type: boolean}
        values:
          type: object
          additionalProperties:
            type: object
            required: [value, source, line, property, outweighed]
            properties:
              value: {type: string}
              source: {enum: [built_in, tier, canary, override, unlisted, table_property, format_default, derived]}
              line: {type: [integer, 'null']}
              property: {type: [string, 'null']}
              outweighed: {type: [string, 'null']}
        branches: {type: array, items: {type: string}}
        tags: {type: array, items: {type: string}}

    LeaseFacts:
      type: object
      required: [id, kind, holder, prefix, ttl_ms, acquired_ms, expires_ms]
      properties:
        id: {type: [string, 'null'], description: Null in a dry run.}
        kind: {enum: [reader, writer]}
        holder: {type: string}
        prefix: {type: [string, 'null']}
        ttl_ms: {type: integer}
        acquired_ms: {type: [integer, 'null']}
        expires_ms: {type: [integer, 'null']}

    Ending:
      type: object
      required: [outcome, run_id]
      properties:
        outcome: {enum: [done, planned, nothing_to_do]}
        run_id: {type: string}

    Lease:
      type: object
      allOf: [{$ref: "#/components/schemas/OpenedTable"}, {$ref: "#/components/schemas/LeaseFacts"}, {$ref: "#/components/schemas/Ending"}]

    Release:
      type: object
      allOf: [{$ref: "#/components/schemas/OpenedTable"}, {$ref: "#/components/schemas/Ending"}]
      required: [id]
      properties:
        id: {type: string}

    Leases:
      type: object
      allOf: [{$ref: "#/components/schemas/OpenedTable"}]
      required: [leases, deletions]
      properties:
        leases:
          type: array
          items:
            type: object
            allOf: [{$ref: "#/components/schemas/LeaseFacts"}]
            required: [version, lapsed, other_table]
            properties:
              version: {type: [string, 'null']}
              lapsed: {type: boolean}
              other_table: {type: boolean}
        deletions:
          type: array
          items:
            type: object
            required: [action, run_id, started_ms, expires_ms]
            properties:
              action: {type: string}
              run_id: {type: string}
              started_ms: {type: integer}
              expires_ms: {type: integer}

    Pause:
      type: object
      required: [scope, name, paused, dry_run, still_paused]
      properties:
        scope: {enum: [all, tier, table]}
        name: {type: [string, 'null']}
        paused: {type: boolean}
        dry_run: {type: boolean}
        still_paused: {type: [string, 'null'], description: A wider pause that holds after a resume.}
        requests: {$ref: "#/components/schemas/Requests"}
        state: {type: string, description: The service's state file.}

    Recorded:
      type: object
      required: [table, marks]
      properties:
        table: {type: string, description: Its id.}
        marks: {type: integer, description: The partitions and filters that were taken from the report.}

    PlainQuery:
      description: One figure or partition is enough. Other keys are passed over.
      type: object
      properties:
        table: {type: string}
        planning_ms: {type: number, minimum: 0}
        opened_files: {type: number, minimum: 0}
        scanned_files: {type: number, minimum: 0}
        scanned_bytes: {type: number, minimum: 0}
        partitions: {type: array, items: {type: string}}

    ScanReport:
      description: As Iceberg's REST catalog protocol has it.
      type: object
      required: [metrics]
      properties:
        table-name: {type: string}
        filter: {description: An Iceberg expression.}
        metrics: {type: object}
