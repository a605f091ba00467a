package main

import (
	"github.com/spf13/pflag"

	"github.com/odograph/odograph/internal/server"
)

func streamsServeFlags(*pflag.FlagSet, *server.Config) {}
