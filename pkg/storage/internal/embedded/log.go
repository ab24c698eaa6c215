package embedded

import (
	"os"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// firstStartNoise is logged when etcd looks at a new database before its first
// commit. It tries again by itself a few seconds later.
const firstStartNoise = "failed to update storage version"

func errorLogger() *zap.Logger {
	encoder := zapcore.NewConsoleEncoder(zap.NewDevelopmentEncoderConfig())
	return zap.New(quiet{zapcore.NewCore(encoder, zapcore.Lock(os.Stderr), zapcore.ErrorLevel)}).Named("etcd")
}

type quiet struct{ zapcore.Core }

func (q quiet) With(fields []zapcore.Field) zapcore.Core { return quiet{q.Core.With(fields)} }

func (q quiet) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if entry.Message == firstStartNoise {
		return checked
	}
	return q.Core.Check(entry, checked)
}
