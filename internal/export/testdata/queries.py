"""Runs the SQL statements in a JSON file, and writes each one's plan, and its rows or its error."""
import base64
import json
import sys

from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
with open(sys.argv[1], encoding="utf-8") as source:
    statements = json.load(source)
answers = []
for statement in statements:
    try:
        frame = spark.sql(statement)
        answers.append({
            "rows": [row.asDict() for row in frame.collect()],
            "plan": frame._jdf.queryExecution().sparkPlan().toString(),
        })
    except Exception as error:
        answers.append({"error": str(error)})
with open(sys.argv[2], "w", encoding="utf-8") as target:
    json.dump(answers, target, default=lambda binary: base64.b64encode(binary).decode())
