tags:
  - {name: devices, description: Reports straight from phones and trackers}
paths:
  /v1/osmand:
    get:
      operationId: reportPosition
      tags: [devices]
      summary: Store a position sent by the OsmAnd protocol
      description: >
        The report is in further parameters: id or deviceid, timestamp, and lat and lon or location=LAT,LON.
        Any other parameter becomes an attribute.
      parameters:
        - $ref: "#/components/parameters/dataset"
        - $ref: "#/components/parameters/deviceKey"
      responses:
        "200": {$ref: "#/components/responses/Accepted"}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: reportPositions
      tags: [devices]
      summary: The same, with the report in parameters, a form, or Traccar Client's JSON
      parameters:
        - $ref: "#/components/parameters/dataset"
        - $ref: "#/components/parameters/deviceKey"
      requestBody:
        content:
          application/x-www-form-urlencoded: {schema: {type: object}}
          application/json:
            schema:
              type: object
              required: [location]
              properties:
                device_id: {type: [string, number]}
                location: {type: [object, array], description: "Each has timestamp, and coords with latitude and longitude."}
      responses:
        "200": {$ref: "#/components/responses/Accepted"}
        default: {$ref: "#/components/responses/Problem"}
components:
  parameters:
    deviceKey: {name: key, in: query, schema: {type: string}, description: "The API key, for a device that cannot set a header."}
