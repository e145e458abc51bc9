package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reins-dev/reins/contracts/reinsv1"
)

func (a *app) tokenCommand() *cobra.Command {
	return group("token", "Manage who may use a node", a.tokenCreateCommand(), a.tokenListCommand(), a.tokenRevokeCommand())
}

func (a *app) tokenCreateCommand() *cobra.Command {
	request := new(reinsv1.CreateTokenRequest)
	command := &cobra.Command{
		Use: "create NAME", Short: "Create a token for a person",
		Long: `Create a token for a person, and print it. Their approvals and commits carry NAME.

Each role may do what the ones above it may:
  viewer      read tasks, logs and evidence
  submitter   submit, claim, cancel and retry tasks
  reviewer    approve, reject and revise
  admin       manage projects, tokens and the node`,
		Args: namedArgs,
		RunE: a.nodeVerb(func(ctx context.Context, node *connection, args []string) error {
			request.Principal = args[0]
			created, err := call(ctx, node.CreateToken, request)
			if err != nil {
				return err
			}
			a.notice.Say("Created token %s for %s, as %s. It is shown only this once; use it as REINS_TOKEN.",
				created.Id, created.Principal, strings.ToLower(created.Role.String()))
			return a.print(created, func() { a.out.Say("%s", created.Token) })
		}),
	}
	enumFlag(command, &request.Role, "role", "viewer, submitter, reviewer or admin (default reviewer)")
	return command
}

func (a *app) tokenListCommand() *cobra.Command {
	return &cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List tokens, without their secrets", Args: namedArgs,
		RunE: a.nodeVerb(func(ctx context.Context, node *connection, _ []string) error {
			list, err := call(ctx, node.ListTokens, &reinsv1.ListTokensRequest{})
			if err != nil {
				return err
			}
			return a.print(list, func() { a.out.Tokens(list.Tokens) })
		}),
	}
}

func (a *app) tokenRevokeCommand() *cobra.Command {
	return &cobra.Command{
		Use: "revoke ID", Short: "Revoke a token", Args: namedArgs, ValidArgsFunction: a.completeTokens(),
		RunE: a.nodeVerb(func(ctx context.Context, node *connection, args []string) error {
			if _, err := call(ctx, node.RevokeToken, &reinsv1.RevokeTokenRequest{Id: args[0]}); err != nil {
				return err
			}
			return a.print(object{"id": args[0], "revoked": true}, func() { a.out.Done("Revoked token %s", args[0]) })
		}),
	}
}
