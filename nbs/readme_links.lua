-- README.md lies one folder above the notebooks that it links to.
function Link(link)
  if quarto.doc.is_format("gfm") and link.target:match("%.ipynb$") then
    link.target = "nbs/" .. link.target
  end
  return link
end
