package hbase

import (
	"io"
	"log/slog"
	"sync"

	"github.com/sirupsen/logrus"
)

// logrusToSlog takes over the global logger that gohbase writes to.
var logrusToSlog = sync.OnceFunc(func() {
	logrus.SetOutput(io.Discard)
	logrus.AddHook(slogHook{})
})

type slogHook struct{}

func (slogHook) Levels() []logrus.Level { return logrus.AllLevels }

// Fire logs a lost connection at debug level, since it is replaced at once and a lasting failure reaches the caller.
func (slogHook) Fire(entry *logrus.Entry) error {
	log := slog.Debug
	if entry.Level <= logrus.FatalLevel {
		log = slog.Error
	}
	log(entry.Message, "from", "gohbase", "details", entry.Data)
	return nil
}
