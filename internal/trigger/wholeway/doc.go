// Package wholeway holds only tests: those that take the trigger through whole servers, with real
// HBase, Spark and processes, moto for S3 and SQS, and the stand-in for EMR.
package wholeway
