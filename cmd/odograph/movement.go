package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/odograph/odograph/internal/server"
)

func movementCommands() []*cobra.Command { return nil }

func movementServeFlags(*pflag.FlagSet, *server.Config) {}
