<?xml version="1.0" encoding="UTF-8"?>
<products>
  <product sku="A1"><name>Fuse &amp; <![CDATA[cap]]></name><price currency="EUR">1.10</price><stock>4</stock></product>
  <product sku="A2"><name>Lamp</name><price currency="EUR">2</price><stock/></product>
</products>
