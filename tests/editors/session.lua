-- Edits the open file as a user would, and prints what the editor holds after each step.
local function settled(read, before)
  local function is_new()
    return #read() > 0 and not vim.deep_equal(read(), before)
  end
  assert(vim.wait(60000, is_new, 10), "nothing came from the server")
  return read()
end

local function figures()
  return vim.tbl_map(function(hint)
    return hint.inlay_hint.label
  end, vim.lsp.inlay_hint.get({ bufnr = 0 }))
end

local function underlined()
  return vim.tbl_map(function(fault)
    return vim.api.nvim_buf_get_text(0, fault.lnum, fault.col, fault.end_lnum, fault.end_col, {})[1]
  end, vim.diagnostic.get(0))
end

local function lines()
  return vim.api.nvim_buf_get_lines(0, 0, -1, true)
end

local seen = { opened = settled(figures) }
vim.cmd([[%s/42\.3/50/]])
seen.edited = settled(figures, seen.opened)
vim.cmd([[%s/if island = "Dream"/if sex != "企鹅🐧" and iland = "Dream"/]])
seen.underlined = settled(underlined)
local before = lines()
vim.fn.search("iland")
vim.lsp.buf.code_action({ apply = true })
seen.fixed = settled(lines, before)
io.stdout:write(vim.json.encode(seen))
