tags:
  - {name: orders, description: "Order events, an order's state and track, and people's histories"}
paths:
  /v1/order-events:
    post:
      operationId: writeOrderEvents
      tags: [orders]
      summary: Store order events
      description: Up to 100,000 events and 64 MB, after gzip too. If any is bad, none is stored. Events may come late, twice or in any order.
      requestBody:
        required: true
        content:
          application/json: {schema: {type: array, items: {$ref: "#/components/schemas/OrderEvent"}}}
          application/x-ndjson: {}
          text/csv: {}
      responses:
        "200": {$ref: "#/components/responses/Accepted"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/orders/{id}:
    get:
      operationId: getOrder
      tags: [orders]
      summary: An order's state now, and its events
      description: 404 if it has no events, and 422 if they take more than 16 MB.
      parameters:
        - $ref: "#/components/parameters/pathId"
      responses:
        "200":
          description: The order.
          content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/orders/{id}/track:
    get:
      operationId: getOrderTrack
      tags: [orders]
      summary: Each driver's points while the order was theirs, or the passenger's
      description: It runs to the order's newest event, or to now while the order is open. A person's id is the id of their points.
      parameters:
        - $ref: "#/components/parameters/pathId"
        - $ref: "#/components/parameters/dataset"
        - {name: of, in: query, schema: {type: string, enum: [driver, passenger], default: driver}}
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/where"
        - {name: order, in: query, schema: {type: string, enum: [asc, desc], default: asc}}
        - $ref: "#/components/parameters/pointLimit"
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/pointFormat"
      responses:
        "200": {$ref: "#/components/responses/Points"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/passengers/{id}/orders:
    get:
      operationId: listPassengerOrders
      tags: [orders]
      summary: Each order that ever named a passenger, newest first
      parameters:
        - $ref: "#/components/parameters/pathId"
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/historyLimit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200": {$ref: "#/components/responses/OrderHistory"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/drivers/{id}/orders:
    get:
      operationId: listDriverOrders
      tags: [orders]
      summary: Each order that ever named a driver, newest first
      parameters:
        - $ref: "#/components/parameters/pathId"
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/historyLimit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200": {$ref: "#/components/responses/OrderHistory"}
        default: {$ref: "#/components/responses/Problem"}
components:
  parameters:
    historyLimit:
      {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 10000, default: 1000},
       description: A page may be shorter and still have a next.}
  responses:
    OrderHistory:
      description: Orders without their events, by since and then by id. from and to apply to since.
      content:
        application/json:
          schema:
            type: object
            required: [orders]
            properties:
              orders: {type: array, items: {$ref: "#/components/schemas/Order"}}
              next: {type: string, description: Absent on the last page.}
  schemas:
    OrderEvent:
      type: object
      required: [order_id, time, status]
      additionalProperties: false
      description: Each text is 1 to 256 bytes, and always text in replies.
      properties:
        order_id: {type: [string, number]}
        time: {type: [string, number], description: Kept to the millisecond.}
        status: {type: [string, number], description: Free text.}
        event_type: {type: [string, number]}
        passenger_id: {type: [string, number]}
        driver_id: {type: [string, number]}
        city: {type: [string, number]}
        product: {type: [string, number]}
        detail: {type: object, description: Up to 64 KB and 32 levels.}
    Order:
      type: object
      required: [order_id, time, status, created]
      description: The state of the newest event, with each field's newest known value.
      properties:
        order_id: {type: string}
        time: {type: string, format: date-time, description: Of the newest event.}
        status: {type: string}
        event_type: {type: string}
        passenger_id: {type: string}
        driver_id: {type: string}
        city: {type: string}
        product: {type: string}
        detail: {type: object}
        created: {type: string, format: date-time, description: The time of the oldest event.}
        since: {type: string, format: date-time, description: "In a history, the time of the oldest event that names the person."}
        events: {type: array, items: {$ref: "#/components/schemas/OrderEvent"}, description: Newest first; not in a history.}
