package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/odograph/odograph/internal/server"
)

func etaCommands() []*cobra.Command { return nil }

func etaServeFlags(*pflag.FlagSet, *server.Config) {}
