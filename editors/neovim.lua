-- For init.lua, in Neovim 0.11 or later.
vim.filetype.add({ extension = { rules = "ruleforge" } })
vim.lsp.config("ruleforge", {
  cmd = { "ruleforge", "lsp" },
  filetypes = { "ruleforge" },
  root_markers = { ".git", "pyproject.toml" },
  on_attach = function(_, buffer)
    vim.lsp.inlay_hint.enable(true, { bufnr = buffer }) -- The live figures.
    vim.bo[buffer].commentstring = "# %s"
  end,
})
vim.lsp.enable("ruleforge")
