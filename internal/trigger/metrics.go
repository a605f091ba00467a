package trigger

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	arrivals, attempts, late, errors *prometheus.CounterVec
	unfinished, fileBroken           prometheus.Gauge
}

func newMetrics(registry prometheus.Registerer) metrics {
	factory := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: "odograph_task_" + name, Help: help}, labels)
	}
	gauge := func(name, help string) prometheus.Gauge {
		return factory.NewGauge(prometheus.GaugeOpts{Name: "odograph_task_" + name, Help: help})
	}
	return metrics{
		arrivals:   counter("arrivals_total", "Arrivals, by whether they were news or a repeat.", "result"),
		attempts:   counter("attempts_total", "Attempts that ended, by the state in which they left their run.", "kind", "runner", "state"),
		late:       counter("deadlines_missed_total", "Periods that had not succeeded at their deadline.", "task"),
		errors:     counter("errors_total", "Failures of the trigger's own background work.", "activity"),
		unfinished: gauge("runs_unfinished", "Runs that are ready or running, over all servers."),
		fileBroken: gauge("file_broken", "1 while this server's file of tasks cannot be applied."),
	}
}
