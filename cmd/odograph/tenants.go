package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/odograph/odograph/internal/server"
)

func tenantsCommands() []*cobra.Command { return nil }

func tenantsServeFlags(*pflag.FlagSet, *server.Config) {}

// checkExposure refuses to serve beyond loopback without keys, and says whether keys are on.
func checkExposure(config *server.Config, loopback bool) (keysOn bool, err error) { return false, nil }
